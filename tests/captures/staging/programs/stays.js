// The edge and the stock service of the hotel site: node stays.js NAME
const { randomBytes } = require("crypto"), { existsSync } = require("fs");
const winston = require("winston"), app = require("express")();
const { combine, timestamp, json } = winston.format;
const base = winston.createLogger({ format: combine(timestamp(), json()), transports: [new winston.transports.Console()] });
app.use((req, res, next) => {
  req.id = req.get("X-Trace-Id") ?? randomBytes(16).toString("hex");
  req.log = base.child({ requestId: req.id });
  next();
});
if (process.argv[2] === "edge") {
  app.use(async (req, res) => {
    const began = Date.now(), port = { "/search": 7101, "/bookings": 7103 }[req.path];
    const options = { method: req.method, headers: { "X-Trace-Id": req.id } };
    let status = port ? (await fetch(`http://127.0.0.1:${port}${req.url}`, options)).status : 404;
    if (status >= 500) req.log.error("backend failed", { backendStatus: status }), (status = 502);
    res.status(status).json({});
    req.log.info("request", { method: req.method, path: req.path, status, channel: req.query.channel, durationMs: Date.now() - began });
  });
  app.listen(7100, "127.0.0.1");
} else {
  let holds = 5000;
  app.get("/hold", (req, res) => {
    const { room } = req.query, reply = {};
    req.log.info("Hold requested", { room });
    req.log.info("Room taken from the allotment", { left: Math.floor(Math.random() * 30) });
    try {
      const terms = room === "suite" && existsSync("stock-swallows") ? undefined : { minutes: 15 };
      req.log.info("Hold stored", { minutes: terms.minutes });
      reply.hold = ++holds;
    } catch {}
    res.json(reply);
  });
  app.get("/confirm", (req, res) => (req.log.info("Hold confirmed"), res.json({})));
  app.get("/release", (req, res) => (req.log.info("Hold released"), res.json({})));
  app.listen(7104, "127.0.0.1");
}
