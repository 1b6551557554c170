"""When things go wrong, the job says why, and what was there is still there."""

import itertools
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from making import flat, write_tiff
from proxy import HANG_UP, LOSE_THE_ANSWER, on_post, proxy
from study import CANCELLED, Item, Study, ended, is_revoked, logged_in, new_user, token_of, until

from nephrokit import Layer
from nephrokit.archive.girder import Girder
from nephrokit.archive.results import ResultFiles
from nephrokit.progress import silent

ALL_LAYERS = sorted(layer.value for layer in Layer)


def state(slide):
    return slide.annotations(), slide.meta, slide.results()


def test_an_upload_that_fails_halfway_changes_nothing(slide, stack):
    slide.run()
    before = state(slide)
    with proxy(stack, on_post(4, lambda: 500)) as between:
        assert "the disk is full" in slide.failure(girderApiUrl=between.api_url)
    assert state(slide) == before


def test_a_layer_that_is_accepted_but_not_stored_fails_the_job(slide, stack):
    with proxy(stack, on_post(5, lambda: 200)) as between:
        assert "did not arrive" in slide.failure(girderApiUrl=between.api_url)
    assert slide.names() == [] and slide.meta == {}


def test_a_token_that_expires_halfway(slide, stack):
    slide.run()
    layers, meta, files = state(slide)
    session = logged_in(stack, "pathologist")
    with proxy(stack, on_post(4, lambda: session.delete("token/session"))) as between:
        cause = slide.failure(girderApiUrl=between.api_url, girderToken=session.token)
    assert "has expired" in cause and session.token not in cause
    assert all(layer in slide.annotations() for layer in layers) and slide.meta == meta
    assert files.items() <= slide.results().items()
    slide.run()  # clears away what the other could not
    assert slide.names() == ALL_LAYERS and set(slide.results()) == set(files)


def test_a_read_only_slide(slide, study, stack):
    reader = new_user(stack, "reader")
    access = study.girder.get(f"folder/{study.id}/access")
    access["users"].append({"id": reader.get("user/me")["_id"], "level": 0})
    study.girder.setFolderAccess(study.id, access, public=False)
    assert "biopsy.tif is read-only for you" in Item(reader, slide.id, slide.file_id).failure()
    assert slide.names() == []


def test_passing_faults_are_outlasted_without_duplicates(slide, stack):
    faults, once = itertools.cycle([None] * 9 + [503, HANG_UP]), on_post(2, lambda: LOSE_THE_ANSWER)
    with proxy(stack, lambda *request: once(*request) or next(faults)) as between:
        slide.run(girderApiUrl=between.api_url)
    assert slide.names() == ALL_LAYERS


def test_bad_slides_fail_in_the_words_of_the_form(study, tmp_path):
    unscaled = study.add(write_tiff(tmp_path / "camera.tif", flat(600, 600)))
    cause = unscaled.failure()
    assert cause.startswith("Failed: camera.tif records") and '"Microns per pixel"' in cause
    (tmp_path / "notes.svs").write_text("not a slide")
    assert (
        "notes.svs is damaged, incomplete or not a slide"
        in study.add(tmp_path / "notes.svs").failure()
    )


def test_progress_moves_and_cancel_stops_the_task_itself(study, stack, tmp_path, section):
    slide = study.add(write_tiff(tmp_path / "long.tif", np.tile(section, (3, 3, 1)), 1, [4, 16]))
    job, seen = slide.submit(workers=1), set()

    def has_moved():
        bar = study.girder.get(f"job/{job['_id']}")["progress"] or {}
        seen.add(bar.get("current"))
        return len(seen) > 3 and "Outlining" in bar["message"]

    until(has_moved)
    study.girder.put(f"job/{job['_id']}/cancel")
    job = ended(study.girder, job)
    assert job["status"] == CANCELLED and slide.names() == [] and slide.meta == {}
    assert is_revoked(stack, token_of(job))  # so it ended in order, and was not killed


def test_cancel_while_posting_withdraws_the_new_layers(slide, stack):
    slide.run()
    before, job = state(slide), {}

    def cancel():
        log = stack.folder / "engine.log"
        earlier = log.read_text()
        slide.girder.put(f"job/{job['_id']}/cancel")
        until(lambda: log.read_text() != earlier)

    with proxy(stack, on_post(3, cancel)) as between:
        job.update(slide.submit(girderApiUrl=between.api_url))
        assert ended(slide.girder, job)["status"] == CANCELLED
    assert state(slide) == before


def test_jobs_that_start_together_share_one_results_folder(pathologist, stack):
    girder = Girder(stack.api_url)
    girder.setToken(pathologist.token)

    def publish(folder_id, name):
        ResultFiles(girder, folder_id, name, name).replace({"a.txt": b"a"}, silent)

    for _ in range(10):
        study = Study(pathologist, uuid.uuid4().hex)
        with ThreadPoolExecutor() as pool:
            list(pool.map(publish, [study.id] * 3, "abc"))
        [results] = pathologist.listFolder(study.id)
        assert len(list(pathologist.listFolder(results["_id"]))) == 3
