"""Describes to the user what a script's header allows the script to do."""

from catagent.net.addresses import host_of
from catagent.permissions.dialogs import Section
from catagent.permissions.grants import describe_grants
from catagent.userscripts.header import Header


def describe(header: Header) -> list[Section]:
    url_rules = header.url_rules
    lists = {
        "Runs on": url_rules.matches + url_rules.includes,
        "Except on": url_rules.exclude_matches + url_rules.excludes,
        "May": ["read and change the pages it runs on", *describe_grants(header.grants)],
        "Connects to": ["any public site" if host == "*" else host for host in header.connects],
        "Downloads": [url[:200] for url in header.downloads],
    }
    return [Section(heading, items) for heading, items in lists.items() if items]


def added_access(old: Header, new: Header) -> list[str]:
    """List the access that the new header asks for and the old one did not."""
    old_rules, new_rules = old.url_rules, new.url_rules

    def added(before: list[str], after: list[str]) -> list[str]:
        return [each for each in dict.fromkeys(after) if each not in before]

    def download_hosts(header: Header) -> list[str]:
        return [host for url in header.downloads if (host := host_of(url))]

    return [
        *(f"May {words}" for words in describe_grants(added([*old.grants], [*new.grants]))),
        *(
            f"Runs on {pattern}"
            for pattern in added(
                old_rules.matches + old_rules.includes, new_rules.matches + new_rules.includes
            )
        ),
        *(
            f"No longer excludes {pattern}"
            for pattern in added(
                new_rules.exclude_matches + new_rules.excludes, old_rules.exclude_matches + old_rules.excludes
            )
        ),
        *(["Runs in frames too"] if "noframes" in old.values and "noframes" not in new.values else []),
        *(f"Connects to {host}" for host in added(old.connects, new.connects)),
        *(f"Downloads from {host}" for host in added(download_hosts(old), download_hosts(new))),
    ]
