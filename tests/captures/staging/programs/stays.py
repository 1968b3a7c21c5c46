"""Three of the hotel services, each run as a process of its own."""

import json
import logging
import random
import secrets
import time
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from flask import Flask, g, request

FORMAT = "%(asctime)s %(levelname)s %(funcName)s:%(lineno)d TraceID: %(trace)s SpanID: %(span)s %(message)s"
PORTS = {"rates": 7102, "stock": 7104, "billing": 7105}
search, booking, billing = Flask("search"), Flask("booking"), Flask("billing")
log = logging.getLogger("stays")


def with_ids(record):
    record.trace, record.span = request.headers["X-Trace-Id"], g.setdefault("span", secrets.token_hex(8))
    return True


logging.basicConfig(level="INFO", format=FORMAT)
logging.root.handlers[0].addFilter(with_ids)


def call(service, path, **values):
    url = f"http://127.0.0.1:{PORTS[service]}{path}?{urlencode(request.args.to_dict() | values)}"
    with urlopen(Request(url, headers={"X-Trace-Id": request.headers["X-Trace-Id"]})) as reply:
        return json.load(reply)


@search.get("/search")
def find():
    hotels, offers = random.sample(range(100, 160), random.randint(2, 4)), 0
    log.info("Searching hotels city=%s", request.args["city"])
    if random.random() < 0.12:
        log.error("Review scores are not available: cache miss on shard %d", random.randrange(4))
    for hotel in hotels:
        if call("rates", "/price", hotel=hotel, use="list").get("cents"):
            offers += 1
            log.info("Offer added for hotel %d", hotel)
        else:
            log.info("Hotel %d has no price and is skipped", hotel)
    log.info("Returning %d offers", offers)
    return {}


@booking.post("/bookings")
def book():
    pay = request.args["pay"]
    log.info("Creating a booking channel=%s pay=%s", request.args["channel"], pay)
    price = call("rates", "/price", hotel=random.randrange(100, 160), use="book")
    if not price:
        log.warning("The hotel is closed on these dates")
        return {}, 409
    hold = call("stock", "/hold")["hold"]
    log.info("Room held, hold %d", hold)
    if not (pay == "voucher" and Path("booking-skips-billing").exists()):
        if not call("billing", "/charge", **price)["paid"]:
            log.warning("Payment was declined")
            call("stock", "/release", hold=hold)
            return {}, 402
        log.info("Payment taken")
    call("stock", "/confirm", hold=hold)
    log.info("Booking %d confirmed", random.randrange(10**6, 10**7))
    return {}, 201


@billing.get("/charge")
def charge():
    method, currency = request.args["pay"], request.args["currency"]
    log.info("Charging %s method=%s", request.args["cents"], method)
    if method == "card" and Path("billing-throws").exists():
        raise LookupError(method)
    if currency not in ("EUR", "NOK", "SEK"):
        raise ValueError("unsupported currency")
    time.sleep(random.lognormvariate(-3.2, 0.5))
    if random.random() < 0.05:
        log.warning("The issuer declined")
        return {"paid": False}
    log.info("Charge captured")
    return {"paid": True}


@billing.errorhandler(LookupError)
def unlogged(_):
    return {}, 500
