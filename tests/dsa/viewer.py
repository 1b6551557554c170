"""HistomicsUI in headless Chromium, used as a pathologist uses it."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright
from stack import IMAGE

_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--enable-unsafe-swiftshader",  # WebGL with no GPU
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--use-angle=swiftshader",
]


@contextmanager
def viewing(stack, slide):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS)
        context = browser.new_context(viewport={"width": 1500, "height": 950})
        context.set_default_timeout(120_000)
        context.add_init_script(f"localStorage.setItem('girderToken', '{slide.girder.token}')")
        context.add_cookies(
            [{"name": "girderToken", "value": slide.girder.token, "url": stack.url}]
        )
        page = context.new_page()
        page.goto(f"{stack.url}/histomics#?image={slide.id}")
        page.wait_for_selector(".h-image-view-container canvas")
        # With no GPU, a spinning icon takes half a core from the job.
        page.add_style_tag(content="*, *::before { animation: none !important }")
        yield page
        browser.close()


def choose(page, task):
    page.click(".h-analyses-dropdown-link")
    for part in (*IMAGE.split(":"), task):
        page.click(f'.h-analyses-dropdown a:text-is("{part}"):visible')
    page.wait_for_function("document.querySelector('#slide')?.value")


def submit(page):
    with page.expect_response(lambda response: response.url.endswith("/run")) as job:
        page.click(".s-info-panel-submit")
    return job.value.json()


def wait_until_drawn(page, least):
    """Until the map holds this many outlines, or dots that stand for them. Returns their number."""
    count = """least => {
        const map = geo.jQuery('.h-image-view-container').data('data-geojs-map');
        const features = map.layers().flatMap(layer => layer.features ? layer.features() : []);
        const shown = features.filter(f => f.visible() && /polygon|point/.test(f.featureType));
        const count = shown.reduce((sum, feature) => sum + feature.data().length, 0);
        return count >= least && count;
    }"""
    return page.wait_for_function(count, arg=least, polling=200).json_value()


def listed_layers(page):
    """The panel is redrawn at each click, so its groups are opened from within the page."""
    names = """() => {
        const closed = document.querySelector('.h-group-collapsed .h-annotation-group-name');
        closed?.click();
        const listed = [...document.querySelectorAll('.h-annotation-name')];
        return !closed && listed.map(each => each.textContent);
    }"""
    return set(page.wait_for_function(names, polling=500).json_value())
