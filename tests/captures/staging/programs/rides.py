"""Three of the ride services, each run as a process of its own."""

import logging
import random
import time
from pathlib import Path

import structlog
from flask import Flask, request

logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s [%(name)s] [%(trace)s] %(message)s")
structlog.configure(
    [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso", key="ts"),
        structlog.processors.EventRenamer("msg"),
        structlog.processors.LogfmtRenderer(key_order=["ts", "level", "msg"]),
    ]
)
riders, payments, notify = Flask("riders"), Flask("payments"), Flask("notify")


def logger(name):
    return logging.LoggerAdapter(logging.getLogger(name), {"trace": request.headers["X-Trace-Id"]})


@riders.get("/profile")
def profile():
    log, rider = logger("riders.profile"), int(request.args["rider"])
    log.info("Looking up rider %d", rider)
    if rider % 53 == 0:
        log.warning("Rider %d not found", rider)
        return {}, 404
    if random.random() < 0.6:
        log.info("Profile of rider %d served from cache", rider)
        if Path("riders-forgets-devices").exists():
            return {"devices": 0}
    else:
        time.sleep(random.uniform(0.005, 0.03))
        log.info("Profile of rider %d read from the database", rider)
    devices = 0 if rider % 29 == 0 else 1 + rider % 3
    log.info("Loaded %d devices for rider %d", devices, rider)
    return {"devices": devices}


@payments.post("/<action>")
def pay(action):
    log = structlog.get_logger().bind(trace_id=request.headers["X-Trace-Id"])
    if action == "void":
        log.info("authorization voided")
        return {}
    cents = int(request.args["cents"])
    log.info("authorizing", amount_cents=cents, currency="EUR")
    if cents <= 0:
        log.error("authorization rejected", reason="invalid amount")
        return {}, 422
    if random.random() < 0.03:
        log.error("acquirer call failed, retrying", err="connection reset by peer", attempt=1)
    time.sleep(random.lognormvariate(-3, 0.4))
    if random.random() < 0.04:
        log.warning("card declined", code=random.choice(["insufficient_funds", "expired_card"]))
        return {}, 402
    log.info("authorized", acquirer=random.choice(["north", "south"]))
    return {}


@notify.post("/push")
def push():
    log = logger("notify.push")
    log.info("Rendering template driver_assigned for rider %s", request.args["rider"])
    if request.args["devices"] == "0":
        log.info("Skipping push: no device registered")
    elif random.random() < 0.03:
        log.error("Push provider refused the token: Unregistered")
    else:
        log.info("Push sent via %s", random.choice(["apns", "fcm"]))
    return {}
