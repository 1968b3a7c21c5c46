"""The stock formats of a real web shop. The counts were taken with grep and awk."""

import tarfile

import pytest

from tests.harness import Tools
from tests.records.logs import RECORDED, records, tools_for


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    with tarfile.open(RECORDED.parent / "shop.tar.gz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (folder / member.name).parent.mkdir(exist_ok=True)
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    return Tools(folder)


def counts(result):
    return {group.get("key"): group["count"] for group in result["matches"]}


def test_sinatras_exception_is_an_error_with_its_class(shop):
    keys = counts(shop("log_summary", file="cart/cart-2.log", level="error"))
    assert sum(count for key, count in keys.items() if key.endswith(" :: Errno::ENOSPC")) == 30


def test_slow_logs_have_their_names_and_keys(shop):
    formats = {row["file"]: row["format"] for row in shop("log_list")["files"]}
    assert (formats["mysql/mariadb-slow.log"], formats["php8.2-fpm.slow.log"]) == (
        "mysql-slow",
        "php-fpm-slow",
    )
    assert counts(shop("log_summary", file="php8.2-fpm.slow.log")) == {"slow request in query()": 102}


def test_one_duration_serves_all_logs(shop):
    slow = counts(shop("log_summary", where="duration>200ms", group_by="file"))
    assert slow == {
        "payments/puma.log": 241,
        "haproxy.log": 928,
        "caddy/caddy.log": 265,
        "mysql/mariadb-slow.log": 174,
    }


def test_a_key_without_its_route_selects_every_route(shop):
    found = counts(shop("log_summary", file="haproxy.log", pattern="GET <*> status=504"))
    assert (found["GET /account/orders status=504"], found["GET /search status=504"]) == (47, 10)


def test_only_very_many_segments_become_a_name(tmp_path):
    line = '::1 - - [14/Mar/2026:09:00:01 +0000] "GET /%s/%s HTTP/1.1" 200 2\n'
    slugs = [f"on-{one}{two}x" for one in "ghijklmn" for two in "ghijklmn"]
    text = "".join([line % ("blog", slug) for slug in slugs] + [line % ("api", slug) for slug in slugs[:12]])
    tools = tools_for(tmp_path, text)
    keys = counts(tools("log_summary"))
    assert (len(keys), keys["GET /blog/<name> status=200"]) == (13, 64)
    assert tools("log_summary", pattern="GET /blog/<name> status=200")["total"] == 64


@pytest.mark.parametrize("banner", ["- Gracefully stopping", "  stopping"])
@pytest.mark.parametrize(
    "line",
    ['::1 - - [14/Mar/2026:09:00:01 +0000] "GET / HTTP/1.1" 500 2', "GET /orders/7 500 12.345 ms - 148"],
)
def test_a_request_takes_no_further_line(tmp_path, line, banner):
    assert [match["text"] for match in records(tmp_path, f"{line}\n{banner}\n")] == [line, banner]
