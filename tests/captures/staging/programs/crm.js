const app = require("express")(), { setTimeout: sleep } = require("timers/promises"), logger = require("pino")();
const serializers = { req: ({ id, method, url, headers }) => ({ id, method, url, tenant: headers["x-tenant"], ip: headers["x-real-ip"] }),
  res: ({ statusCode }) => ({ statusCode }), err: ({ type, message }) => ({ type, message }) };
const waiting = [];
let free = 4;

async function query(ms) {
  if (free) free--;
  else await new Promise((resolve, reject) => {
    waiting.push(resolve);
    setTimeout(() => waiting.includes(resolve) && (waiting.splice(waiting.indexOf(resolve), 1), reject(new Error("Timeout acquiring a connection"))), 2500);
  });
  await sleep(ms * (0.5 + Math.random()));
  waiting.length ? waiting.shift()() : free++;
}

app.use(require("pino-http")({ logger, serializers, customLogLevel: (req, res) => (res.statusCode >= 500 ? "error" : "info") }));
app.get("/healthz", (req, res) => res.json({}));
app.get("/v1/contacts/export", async (req, res) => (await query(1700), res.json({})));
app.get("/v1/contacts{/:id}", async (req, res) => (await query(20), res.sendStatus(req.params.id % 27 == 0 ? 404 : 200)));
app.put("/v1/deals/:id", async (req, res) => {
  await query(35);
  if (req.params.id % 9 == 0) req.log.error("calendar sync failed: invalid_grant");
  res.json({});
});
app.use((error, req, res, next) => ((res.err = error), res.sendStatus(503)));
setInterval(() => logger.info({ job: "reminders", sent: Math.floor(Math.random() * 20) }, "job finished"), 30000);
app.listen(3000, "127.0.0.1", () => logger.info("listening"));
