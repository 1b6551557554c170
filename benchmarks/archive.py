"""Times KidneyReport in a real archive, from the click on Submit until the outlines are drawn.

NEPHROKIT_DATA=... make benchmark-dsa

Each round also times the local command, so that both meet the same machine. The last view is saved
as build/histomicsui.png.
"""

import statistics
import time

import image
import speed
import stack as servers
import viewer
from study import Study, ended, new_user, until

from nephrokit import Layer


def click_to_layers(stack: servers.Stack, study: Study, path: str) -> tuple[float, float]:
    """Seconds until the job has ended, and until the viewer holds all its outlines."""
    slide = study.add(path)
    with viewer.viewing(stack, slide) as page:
        viewer.choose(page, "KidneyReport")
        page.select_option("#species", "mouse")
        page.wait_for_timeout(5000)  # for the viewer to finish loading its tiles
        start = time.perf_counter()
        job = viewer.submit(page)
        ended(study.girder, job)
        job_s = time.perf_counter() - start
        counts = until(lambda: slide.meta.get("nephrokit"))
        viewer.wait_until_drawn(page, counts["tubules"] + counts["glomeruli"] + counts["arteries"])
        drawn_s = time.perf_counter() - start
        assert set(slide.names()) >= set(Layer)
        page.wait_for_timeout(5000)
        page.screenshot(path=image.ROOT / "build/histomicsui.png")
    print(f"In the archive: job {job_s:.1f} s, drawn {drawn_s:.1f} s")
    return job_s, drawn_s


if __name__ == "__main__":
    arguments = speed.mouse_kidney()
    with servers.running({servers.IMAGE: image.build()}) as stack:
        study = Study(new_user(stack, "pathologist"), "Mouse")
        rounds = [
            (speed.run_once(arguments)[0], *click_to_layers(stack, study, arguments[0]))
            for _ in range(speed.RUNS)
        ]
    local, job, drawn = map(statistics.median, zip(*rounds, strict=True))
    print(f"Median: local {local:.1f} s, job {job:.1f} s, drawn {drawn:.1f} s")
    print(f"The archive takes {drawn / local:.2f} times as long")
