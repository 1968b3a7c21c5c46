import threading
import time

import psycopg
import structlog
from flask import Flask, g, request

steps = structlog.processors
structlog.configure([steps.add_log_level, steps.TimeStamper("iso"), steps.JSONRenderer()])
app, log, local = Flask("ledger"), structlog.get_logger(), threading.local()


def query(sql, *values):
    if not hasattr(local, "db") or local.db.closed:
        address = "host=127.0.0.1 port=6432 dbname=ledger user=shop"
        local.db = psycopg.connect(address, autocommit=True, prepare_threshold=None)
    return local.db.execute(sql, values).fetchone()


@app.before_request
def begin():
    g.began = time.monotonic()


@app.after_request
def finish(reply):
    took = round(time.monotonic() - g.began, 4)
    log.info("request", method=request.method, path=request.path, status=reply.status_code, duration_s=took)
    return reply


@app.errorhandler(psycopg.Error)
def failed(error):
    log.error("query failed", path=request.path, kind=type(error).__name__, error=str(error).split("\n")[0])
    return {}, 500


@app.get("/accounts/<int:number>")
def account(number):
    return {}, 200 if query("SELECT id FROM accounts WHERE id = %s", number) else 404


@app.get("/accounts/<int:number>/balance")
def balance(number):
    return {"cents": query("SELECT sum(cents) FROM entries WHERE account = %s", number)}


@app.post("/accounts/<int:number>/entries")
def post(number):
    cents = number if number % 21 else number * 10**7  # too large for the column
    return {"cents": query("INSERT INTO entries VALUES (%s, %s) RETURNING cents", number, cents)}, 201
