import fnmatch

import pytest

from catagent.userscripts.matching import UrlRules


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("*://*.Example.com/*", "https://example.com:8443/a#b", "https://example.com.evil.test/"),
        ("*://*.example.com/*", "http://a.b.example.com/", "https://evil.test/x.example.com/"),
        ("https://example.com/a*c", "https://example.com/ab?c#d", "https://example.com/a#c"),
        ("https://example.com:443/*", "https://example.com/", "https://example.com:444/"),
        ("http://*/a", "http://[::1]:80/a", "https://example.com/a"),
        ("<all_urls>", "file:///a", "chrome://settings/"),
    ],
)
def test_match_patterns(pattern, inside, outside):
    url_rules = UrlRules([pattern], [], [], [])
    assert (url_rules.matches_url(inside), url_rules.matches_url(outside)) == (True, False)


@pytest.mark.parametrize(
    ("expression", "url", "glob"),
    [
        (r"/^https?:\/\/(www\.)?example\.com\/\d+/", "http://example.com/1", "*example.com/*"),
        (r"/^https:\/\/a\.test|b\.test/", "http://b.test/", "*"),
        (r"/colou?r\x41[xyz]+/", "http://a.test/colorAx", "*colo*"),
        (r"/Example\.com\/PATH/i", "http://example.com/path", "*example.com*"),
        (r"/\/PATH/i", "http://example.com/path", "*"),
        (r"/(?!longer-word)ab/", "http://ab/", "*ab*"),
    ],
)
def test_a_regex_becomes_a_glob_that_matches_at_least_its_urls(expression, url, glob):
    url_rules = UrlRules([], [], [expression], [])
    assert url_rules.for_browser()["includeGlobs"] == [glob]
    assert url_rules.matches_url(url)
    assert fnmatch.fnmatchcase(url, glob)


def test_a_regex_that_times_out_does_not_match():
    assert not UrlRules([], [], [r"/^(a|aa)+$/"], []).matches_url("a" * 200 + "!")
