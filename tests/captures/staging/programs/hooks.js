const { createLogger, format, transports } = require("winston"), express = require("express"), fs = require("fs");
const log = createLogger({ format: format.combine(format.timestamp(), format.json()), transports: [new transports.Console()] });
let count = 480112;

async function deliver(job, attempt) {
  const began = Date.now(), { status } = await fetch(`http://127.0.0.1:3100/${job.partner}`);
  const facts = { ...job, attempt, status, durationMs: Date.now() - began };
  if (status == 200) return log.info("Webhook delivered", facts);
  log.error("Webhook delivery failed", facts);
  if (status >= 500) setTimeout(deliver, 2000, job, attempt + 1);
}

express().get("/:partner", (req, res) => {
  const stale = req.params.partner == "parcelhub" && fs.existsSync("stale-secret");
  setTimeout(() => res.sendStatus(stale ? 401 : Math.random() < 0.03 ? 503 : 200), 20 + Math.random() * 150);
}).listen(3100, "127.0.0.1");
express().post("/events/:event", (req, res) => {
  const job = { deliveryId: "whd-" + ++count, event: req.params.event, partner: req.query.partner };
  log.info("Webhook queued", job);
  setTimeout(deliver, 200, job, 1);
  res.sendStatus(202);
}).listen(3000, "127.0.0.1", () => log.info("Dispatcher started"));
