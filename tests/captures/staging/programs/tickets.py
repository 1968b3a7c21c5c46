import logging
import os
import random
import time
from pathlib import Path

from flask import Flask, abort

VERSION = Path(os.environ["NAME"] + ".version").read_text()
app = Flask("tickets")
app.logger.setLevel(logging.INFO)
app.logger.info("tickets-api %s ready", VERSION)


@app.before_request
def query():
    time.sleep(random.lognormvariate(-4, 0.6))


@app.get("/healthz")
@app.get("/api/events")
def events():
    return {"events": list(range(random.randrange(5, 40)))}


@app.get("/api/events/<int:event>")
def details(event):
    if event % 19 == 0:
        abort(404)
    if event % 23 == 0:
        app.logger.warning("No poster for event %d, using the placeholder", event)
    return {"id": event}


@app.get("/api/events/<int:event>/seats")
def seats(event):
    free = [{"row": row, "tier": "stalls"} for row in range(1 + event % 30)]
    if VERSION == "2.15.0":
        return {"tiers": [seat["tier"]["name"] for seat in free]}
    return {"tiers": [seat["tier"] for seat in free]}


@app.post("/api/orders")
def order():
    if random.random() < 0.05:
        raise TimeoutError("card processor did not answer in time")
    if random.random() < 0.08:
        app.logger.warning("Seat %d is already held", random.randrange(900))
        abort(409)
    app.logger.info("Order TK-%06d confirmed", random.randrange(10**6))
    return {}, 201
