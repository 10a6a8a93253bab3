import shutil

import pytest
from playwright.sync_api import sync_playwright

from catagent.permissions.grants import GRANTS
from support.browser import Browser, add_driver
from support.firefox import Firefox
from support.furnished import QuickHome, add_models
from support.home import ALL_GRANTS, Home, eventually


@pytest.fixture(scope="session")
def _shared_data(_provider, tmp_path_factory):
    """The data folder that each shared browser starts from."""
    home = QuickHome(tmp_path_factory.mktemp("data"))
    add_models(home, _provider)
    add_driver(home, "main", "--trust", "--budget", "none", grants=ALL_GRANTS)
    add_driver(home, "other", grants=ALL_GRANTS)
    add_driver(home, "ungranted", grants=["GM_info"])
    add_driver(home, "gm", grants=[g for g in GRANTS if g.startswith("GM_")], more=["@connect localhost"])
    return home.data


@pytest.fixture(scope="package")
def playwright(_shared_data):
    """It starts after the data is made, because a QuickHome cannot work inside Playwright's event loop."""
    with sync_playwright() as running:
        yield running


@pytest.fixture(scope="package")
def prepared_profile(playwright, tmp_path_factory):
    """A copy of this spares each browser the run in which user scripts are switched on."""
    browser = Browser(playwright, Home(tmp_path_factory.mktemp("prepared")))
    eventually(browser.home.host_pids)
    browser.close()
    return browser.profile


_databases = {}


def pytest_generate_tests(metafunc):
    """Tests marked `firefox` run in both browsers, unless they are also marked `chromium_only`."""
    marks = {mark.name for mark in metafunc.definition.iter_markers()}
    if "firefox" in marks and "chromium_only" not in marks and "shared_browser" in metafunc.fixturenames:
        metafunc.parametrize("shared_browser", ["chromium", "firefox"], indirect=True)


@pytest.fixture(scope="package")
def _running(playwright):
    browsers = {}
    yield browsers
    for browser in browsers.values():
        browser.close()


@pytest.fixture
def shared_browser(request, _running, playwright, _provider, _shared_data, tmp_path_factory):
    """For tests that change nothing but their own conversations."""
    kind = getattr(request, "param", "chromium")
    if kind not in _running:
        home, url = Home(tmp_path_factory.mktemp(kind)), f"{_provider.origin}/"
        shutil.copytree(_shared_data, home.data)
        _running[kind] = Firefox(home, url=url) if kind == "firefox" else Browser(playwright, home, url)
    if kind == "firefox":
        _running[kind].pause(False)
    yield _running[kind]
    _running[kind].home.forget_adjustments()
    if kind == "firefox":
        _running[kind].pause(True)


@pytest.fixture
def open_tab(provider, shared_browser):
    tabs = []

    def open_tab():
        tabs.append(shared_browser.open(provider.origin))
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.page.close()


@pytest.fixture
def tab(open_tab):
    return open_tab()


@pytest.fixture
def no_skills(tab, shared_browser):
    if getattr(shared_browser, "version", 154) < 154:
        pytest.skip("This Firefox is too old for SkillScripts")
    tab.run("for (const { name } of await skills.list()) await skills.remove(name)")


@pytest.fixture
def launch(playwright, home, provider, prepared_profile):
    """Starts a browser on the test's own `home`."""
    browsers = []

    def launch(url=f"{provider.origin}/", flags=(), prepared=True):
        if prepared and not browsers:
            shutil.copytree(
                prepared_profile, home.folder / "profile", ignore=shutil.ignore_patterns("Singleton*")
            )
        browsers.append(Browser(playwright, home, url, flags))
        return browsers[-1]

    yield launch
    for browser in browsers:
        browser.close()


@pytest.fixture
def start(home, launch, provider):
    """Starts a browser with the scripts "main" and "other", and gives the flags to the first."""
    grants = [*ALL_GRANTS, "GM_xmlhttpRequest"]

    def start(*flags, **header):
        # Most tests want the same, and a copy is quicker than three commands.
        wanted, database = None if home.data.exists() else repr((flags, header)), home.data / "catagent.db"
        if wanted in _databases:
            home.data.mkdir()
            database.write_bytes(_databases[wanted])
        else:
            home.add_model("m", provider.url)
            add_driver(home, "main", *flags, grants=grants, **header)
            add_driver(home, "other", grants=grants)
            if wanted:
                _databases[wanted] = database.read_bytes()
        return launch()

    return start
