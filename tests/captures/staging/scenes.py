"""Each scene starts its programs, then plans its traffic and its fault. Each has a network of its own."""

import json
import random
import shutil
import signal
from functools import partial

from tests.captures.incidents import postgres

JARS = ":".join(f"/usr/share/java/{jar}.jar" for jar in ("logback-classic", "logback-core", "slf4j-api"))
LIGHTTPD = """
server.modules = ("mod_proxy", "mod_accesslog")
server.bind = "127.0.0.1"
server.port = 8080
server.username = "www-data"
server.document-root = var.CWD + "/www"
server.errorlog = var.CWD + "/logs/lighttpd-error.log"
accesslog.filename = var.CWD + "/logs/lighttpd-access.log"
"""
SUPERVISORD = """
[supervisord]
nodaemon=true
silent=true
user=root
logfile=logs/supervisord.log
[program:search]
command=./search
autorestart=true
startretries=100
stdout_logfile=logs/search.log
redirect_stderr=true
"""
PGBOUNCER = """
[databases]
ledger = host=127.0.0.1 port=%s dbname=postgres user=shop
[pgbouncer]
listen_addr = 127.0.0.1
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 5
query_wait_timeout = 3
"""


def traefik(stage, ports, log_format):
    servers = [{"url": f"http://127.0.0.1:{port}"} for port in ports]
    routers = {"api": {"rule": "PathPrefix(`/`)", "service": "api"}}
    services = {"api": {"loadBalancer": {"servers": servers}}}
    stage.write("routes.yml", json.dumps({"http": {"routers": routers, "services": services}}))
    options = "--entrypoints.web.address=127.0.0.1:80 --providers.file.filename=routes.yml --log.level=INFO"
    options += f" --accesslog.filepath=logs/traefik-access.log --accesslog.format={log_format}"
    stage.start("traefik.log", "traefik", *options.split(), "--global.checknewversion=false", port=80)


def gunicorn(stage, log, app, port, *options, **env):
    command = ["gunicorn", "-b", f"127.0.0.1:{port}", "--threads=24", *options, app]
    return stage.start(log, *command, port=port, **env)


def configure_lighttpd(stage, routes):
    proxies = ", ".join(
        f'"{path}" => (("host" => "127.0.0.1", "port" => {to}))' for path, to in routes.items()
    )
    stage.write("lighttpd.conf", f"{LIGHTTPD}proxy.server = ({proxies})\n")


def lighttpd(stage, routes, files):
    for name in files:
        (stage.folder / "www" / name).parent.mkdir(parents=True, exist_ok=True)
        stage.write(f"www/{name}", "x" * random.Random(name).randrange(2000, 60000))
    configure_lighttpd(stage, routes)
    stage.logs.chmod(0o777)
    command = ["lighttpd", "-D", "-f", stage.folder / "lighttpd.conf"]
    return stage.start("lighttpd.out", *command, port=8080, user="www-data")


def redis(stage):
    stage.start("redis.log", "redis-server", "--bind", "127.0.0.1", "--save", "60", "1", port=6379)


def go(stage, name):
    stage.run(f"go build -trimpath -o {name} {name}.go serve.go")


def tickets(stage):
    def deploy(version):
        stage.write("api-3.version", version)
        replica.send_signal(signal.SIGHUP)

    for nth in (1, 2, 3):
        stage.write(f"api-{nth}.version", "2.14.3")
        options = ["--access-logfile=-", "--max-requests=170", "--max-requests-jitter=90"]
        replica = gunicorn(stage, f"api-{nth}.log", "tickets:app", 8000 + nth, *options, NAME=f"api-{nth}")
        stage.every(10, partial(stage.ask, 8000 + nth, "GET /healthz"))
    traefik(stage, (8001, 8002, 8003), "json")
    mix = {"GET /api/events": 3, "GET /api/events/{id}": 3, "GET /api/events/{id}/seats": 4}
    stage.traffic(80, 4, mix | {"POST /api/orders": 2})
    stage.fault(partial(deploy, "2.15.0"), partial(deploy, "2.14.3"))


def docs(stage):
    redis(stage)
    gunicorn(stage, "converter.log", "docs:converter", 8100, "--threads=100", "--access-logfile=-")
    gunicorn(stage, "web.log", "docs:web", 8000, "--access-logfile=-")
    celery = ["celery", "-A", "docs.queue"]
    stage.start("worker.log", *celery, "worker", "-l", "INFO", "-P", "threads", "-c", 100)
    stage.start("beat.log", *celery, "beat", "-l", "INFO")
    mix = {"POST /uploads?type={kind}": 2, "GET /documents/{id}": 2, "GET /documents": 1}
    stage.traffic(8000, 3, mix, kind=["pdf", "pdf", "docx", "docx", "png", "xlsx"])
    stage.every(10, partial(stage.ask, 8000, "GET /health"))
    stage.flag("converter-hangs")


def news(stage):
    redis(stage)
    stage.start("site.log", "node", "news.js", port=3000)
    photos = [f"media/photos/{nth}.jpg" for nth in range(4100, 4160)]
    assets = ["static/site.css", "static/app.js", "static/logo.svg"]
    lighttpd(stage, {"/articles": 3000, "/comments": 3000}, photos + assets)
    cache = ["-n", stage.folder / "varnish"]
    options = ["-F", "-a", "127.0.0.1:80", "-b", "127.0.0.1:8080", "-t", 3, "-p", "default_grace=0"]
    stage.start("varnishd.log", "varnishd", *cache, *options, "-p", "thread_pool_min=10", port=80)
    stage.start("varnishncsa.log", "varnishncsa", *cache, "-t", 60)
    mix = {"GET /articles/{id}": 5, "GET /{photo}": 4, "GET /{asset}": 3, "POST /comments?article={id}": 2}
    stage.traffic(80, 5, mix, photo=photos, asset=assets)
    folder = stage.folder / "www/media/photos"
    stage.fault(partial(folder.chmod, 0o700), partial(folder.chmod, 0o755))
    limit = "redis-cli config set maxmemory "
    stage.fault(partial(stage.run, limit + "500kb"), partial(stage.run, limit + "0"), nth=1)


def rides(fault, ids, stage):
    stage.run(f"javac -g -J-XX:TieredStopAtLevel=1 -cp {JARS} -d . Dispatch.java")
    java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", f".:{JARS}"]
    stage.start("dispatch.log", *java, "rides.Dispatch", port=7005)
    for name, port in ("pricing", 7002), ("geo", 7003):
        go(stage, name)
        stage.start(f"{name}.log", f"./{name}", port=port)
    for name, port in ("riders", 7001), ("payments", 7004), ("notify", 7006):
        gunicorn(stage, f"{name}.log", f"rides:{name}", port)
    stage.start("gateway.log", "node", "gateway.js", port=7000, IDS=ids)
    trip = "?rider={id}&city={city}&class={kind}&promo={promo}"
    stage.traffic(
        7000,
        2,
        {"POST /v1/rides" + trip: 6, "GET /v1/quote" + trip: 2, "GET /v1/me?rider={id}": 2},
        city=["lisbon", "lisbon", "porto", "braga"],
        kind=["economy", "economy", "economy", "comfort", "xl", "xl"],
        promo=[""] * 9 + ["WINTER10", "WINTER10", "FIRSTRIDE", "FIRSTRIDE", "AIRPORT5", "SUMMER24"],
    )
    stage.every(10, partial(stage.ask, 7000, "GET /healthz"))
    stage.flag(fault)


def stays(fault, stage):
    stage.run("javac -J-XX:TieredStopAtLevel=1 Rates.java")
    layout = "-Djava.util.logging.SimpleFormatter.format=%1$tF %1$tT.%1$tL %4$s %2$s %5$s%6$s%n"
    stage.start(
        "rates.log", "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", layout, "Rates", port=7102
    )
    for name, port in ("search", 7101), ("booking", 7103), ("billing", 7105):
        gunicorn(stage, f"{name}.log", f"stays:{name}", port)
    for name, port in ("stock", 7104), ("edge", 7100):
        stage.start(f"{name}.log", "node", "stays.js", name, port=port)
    choices = {
        "city": ["oslo", "malmo", "berlin", "berlin"],
        "room": ["single", "double", "double", "suite"],
        "pay": ["card", "card", "wallet", "voucher"],
    }
    book = "POST /bookings?city={city}&room={room}&pay={pay}&channel={channel}"
    channels = ["web", "ios"]
    stage.traffic(
        7100, 1, {"GET /search?city={city}&channel={channel}": 1}, channel=[*channels, "android"], **choices
    )
    stage.traffic(7100, 0.5, {book: 1}, since=0.1, channel=channels, **choices)
    [truth] = stage.truths
    for since, until in [(0.2, 330)] if fault else [(0.2, truth["onset"]), (truth["end"], 330)]:
        stage.traffic(7100, 1, {book: 1}, since, until, channel=["android"], **choices)
    if fault:
        stage.flag(fault)


def crm(stage):
    stage.start("api.log", "node", "crm.js", port=3000)
    traefik(stage, [3000], "common")
    tenants = ["northwind"] * 4 + ["bluefin"] * 2 + ["brightwave", "oakline", "redkite", "tern", "mossy"]
    mix = {"GET /v1/contacts": 10, "GET /v1/contacts/{id}": 10, "PUT /v1/deals/{id}": 6}
    mix = {
        f"{request} X-Tenant:{{tenant}}": n for request, n in (mix | {"GET /v1/contacts/export": 1}).items()
    }
    stage.traffic(80, 4, mix, tenant=tenants)
    [truth] = stage.truths
    stage.traffic(80, 3.5, {"GET /v1/contacts/export X-Tenant:brightwave": 1}, truth["onset"], truth["end"])
    stage.every(10, partial(stage.ask, 3000, "GET /healthz"))


def portal(stage):
    def reload(invoices):
        configure_lighttpd(stage, routes | {"/api/invoices": invoices})
        server.send_signal(signal.SIGUSR1)

    routes = {"/api/accounts": 3001, "/api/invoices": 3002, "/api/usage": 3003}
    for path, port in routes.items():
        name = path.removeprefix("/api/")
        stage.start(f"{name}.log", "node", "portal.js", name, port, port=port)
        stage.every(10, partial(stage.ask, port, "GET /ping"))
    server = lighttpd(stage, routes, ["index.html", "app.js"])
    mix = {"GET /api/accounts/{id}": 4, "GET /api/invoices/{id}": 2, "GET /api/usage/{id}": 3}
    stage.traffic(8080, 5, mix | {"GET /index.html": 2, "GET /app.js": 1})
    stage.at(48, partial(reload, 3002))
    stage.fault(partial(reload, 3001), partial(reload, 3002))


def search(stage):
    def feed(number, category="home/kitchen"):
        stage.write("feed.part", json.dumps(["home/garden"] * (20 + number % 37) + [category]))
        (stage.folder / "feed.part").rename(stage.folder / f"spool/feed-{number}.json")

    go(stage, "search")
    (stage.folder / "spool").mkdir()
    stage.write("supervisord.conf", SUPERVISORD)
    stage.start("supervisord.out", "supervisord", "-c", "supervisord.conf", port=9200)
    traefik(stage, [9200], "common")
    words = ["kettle", "lamp", "desk", "rug", "teapot", "hose", "sofa", "mug"]
    stage.traffic(80, 4, {"GET /search?q={word}": 3, "GET /suggest?q={word}": 2}, word=words)
    for nth in range(47):
        if nth != 24:
            stage.at(2 + nth * 7, partial(feed, 7707 + nth))
    stage.fault(partial(feed, 7731, ""), (stage.folder / "spool/feed-7731.json").unlink)


def ledger(stage):
    schema = "create table entries(account int, cents int); create index on entries(account);"
    schema += "create table accounts as select generate_series(1000, 9800) id;"
    schema += "create role migrator superuser login;"
    settings = ["log_lock_waits=on", "log_min_duration_statement=250", "checkpoint_timeout=60"]
    port = postgres(stage, schema + "\n", *settings).rsplit(":", 1)[1].split("/")[0]
    stage.write("pgbouncer.ini", PGBOUNCER % port)
    stage.start("pgbouncer.log", shutil.which("pgbouncer"), "pgbouncer.ini", port=6432, user="postgres")
    gunicorn(stage, "api.log", "ledger:app", 8000, "--threads=48")
    mix = {"GET /accounts/{id}": 4, "GET /accounts/{id}/balance": 3, "POST /accounts/{id}/entries": 2}
    stage.traffic(8000, 3, mix)
    psql = f"psql -h 127.0.0.1 -p {port} -d postgres"
    stage.every(40, partial(stage.run, f"{psql} -U shop -c 'select pg_sleep(0.4), count(*) from entries'"))
    [truth] = stage.truths
    steps = [
        "BEGIN",
        "ALTER TABLE entries ADD COLUMN memo text",
        f"\\! sleep {truth['end'] - truth['onset']}",
    ]
    migration = " ".join(f"-c '{step}'" for step in ["SET log_statement=ddl", *steps, "COMMIT"])
    stage.at(truth["onset"], partial(stage.run, f"{psql} -U migrator {migration}"))


def hooks(stage):
    secret = stage.folder / "stale-secret"
    secret.touch()
    stage.start("webhooks.log", "node", "hooks.js", port=3000)
    traefik(stage, [3000], "common")
    partners = ["shipfast"] * 3 + ["taxly"] * 2 + ["parcelhub", "mailroom", "stockpile"]
    mix = {"POST /events/{kind}?partner={partner}": 1}
    stage.traffic(80, 3, mix, partner=partners, kind=["order.created", "order.paid", "order.shipped"])
    stage.at(stage.truths[0]["end"], secret.unlink)


SCENES = {scene.__name__: scene for scene in (tickets, docs, news, crm, portal, search, ledger, hooks)} | {
    "rides-a": partial(rides, "pricing-returns-early", "hex"),
    "rides-b": partial(rides, "dispatch-throws", "uuid"),
    "rides-c": partial(rides, "riders-forgets-devices", "short"),
    "rides-d": partial(rides, "geo-is-slow", "hex"),
    "stays-a": partial(stays, "stock-swallows"),
    "stays-b": partial(stays, "rates-returns-early"),
    "stays-c": partial(stays, "rates-wrong-currency"),
    "stays-d": partial(stays, None),
    "stays-e": partial(stays, "booking-skips-billing"),
    "stays-f": partial(stays, "billing-throws"),
}
