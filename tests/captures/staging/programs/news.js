const { createLogger, format, transports } = require("winston"), app = require("express")();
const line = format.printf((it) => `${it.timestamp} [${it.level}]: ${it.message}`);
const log = createLogger({ format: format.combine(format.timestamp(), line), transports: [new transports.Console()] });
const redis = require("redis").createClient({ url: "redis://127.0.0.1" });

app.get("/articles/:id", async (req, res) => {
  if (req.params.id % 31 == 0) return res.sendStatus(404);
  if (Math.random() < 0.03) log.error(`Recommendations timed out for article ${req.params.id}, rendering without`);
  log.info(`Rendered article ${req.params.id} with ${await redis.lLen("comments:" + req.params.id)} comments`);
  res.send("x".repeat(req.params.id * 3));
});
app.post("/comments", async (req, res) => {
  if (Math.random() < 0.07) return log.warn("Comment rejected as spam"), res.sendStatus(422);
  await redis.rPush("comments:" + req.query.article, "Well said");
  log.info(`Comment saved on article ${req.query.article}`);
  res.sendStatus(201);
});
app.use((error, req, res, next) => (log.error(`${req.method} ${req.path} failed: ${error.stack}`), res.sendStatus(500)));
setInterval(() => log.info("Sitemap rebuilt"), 70000);
redis.connect().then(() => app.listen(3000, "127.0.0.1", () => log.info("Listening on 3000")));
