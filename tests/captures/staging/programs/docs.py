import random
import secrets
import threading
import time
from pathlib import Path
from urllib.request import urlopen

from celery import Celery
from celery.utils.log import get_task_logger
from flask import Flask, request

queue = Celery("docs", broker="redis://127.0.0.1")
queue.conf.beat_schedule = {"purge-expired": {"task": "docs.purge", "schedule": 45}}
log = get_task_logger("docs")
web, converter = Flask("web"), Flask("converter")


@queue.task(bind=True, name="docs.process")
def process(task, document, kind):
    log.info("Fetched %s, %d bytes", f"{document}.{kind}", random.randrange(9000, 900000))
    if random.random() < 0.025:
        raise task.retry(exc=ConnectionResetError("object store closed the connection"), countdown=3)
    if random.random() < 0.02:
        raise ValueError("file is password protected")
    log.info("Converting type=%s", kind)
    pages = urlopen(f"http://127.0.0.1:8100/render?type={kind}", b"").read().decode()
    log.info("Converted, %s pages", pages)
    time.sleep(random.uniform(0.05, 0.3))
    log.info("Stored preview of %s", document)


@queue.task(name="docs.purge")
def purge():
    log.info("Purged %d expired previews", random.randrange(30))


@converter.post("/render")
def render():
    if request.args["type"] == "docx" and Path("converter-hangs").exists():
        threading.Event().wait()
    time.sleep(random.lognormvariate(-0.5, 0.6))
    return str(random.randrange(1, 40))


@web.post("/uploads")
def upload():
    return {"task": process.delay("doc_" + secrets.token_hex(4), request.args["type"]).id}, 202


@web.get("/health")
@web.get("/documents")
@web.get("/documents/<int:number>")
def documents(number=1):
    return {"id": number}, 200 if number % 17 else 404
