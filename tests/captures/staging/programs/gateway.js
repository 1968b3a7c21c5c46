const crypto = require("crypto"), app = require("express")(), base = require("pino")();
const ids = {
  hex: () => crypto.randomBytes(16).toString("hex"),
  uuid: () => crypto.randomUUID(),
  short: () => "req_" + crypto.randomBytes(8).toString("base64url"),
}[process.env.IDS];
const ports = { riders: 7001, pricing: 7002, payments: 7004, dispatch: 7005 };

app.use((req, res, next) => {
  const traceId = ids(), began = Date.now();
  req.log = base.child({ traceId });
  req.call = async (method, upstream, path, more) => {
    const url = `http://127.0.0.1:${ports[upstream]}${path}?${new URLSearchParams({ ...req.query, ...more })}`;
    const reply = await fetch(url, { method, headers: { "X-Trace-Id": traceId } }), text = await reply.text();
    if (!reply.ok) throw Object.assign(new Error(`${upstream} answered ${reply.status}`), { status: reply.status });
    return JSON.parse(text || "{}");
  };
  res.on("finish", () => req.log.info(
    { method: req.method, path: req.path, statusCode: res.statusCode, responseTime: Date.now() - began }, "request completed"));
  next();
});
app.get("/healthz", (req, res) => res.json({}));
app.get("/v1/me", async (req, res) => res.json(await req.call("GET", "riders", "/profile")));
app.get("/v1/quote", async (req, res) => res.json(await req.call("GET", "pricing", "/quote")));
app.post("/v1/rides", async (req, res) => {
  req.log.info({ rider: +req.query.rider, city: req.query.city }, "booking started");
  const { devices } = await req.call("GET", "riders", "/profile");
  const { Cents } = await req.call("GET", "pricing", "/quote");
  await req.call("POST", "payments", "/authorize", { cents: Cents });
  await req.call("POST", "dispatch", "/assign", { devices }).catch(async (error) => {
    await req.call("POST", "payments", "/void");
    throw error;
  });
  req.log.info("booking confirmed");
  res.status(201).json({});
});
app.use((error, req, res, next) => {
  const expected = [402, 404, 409].includes(error.status);
  req.log[expected ? "warn" : "error"]({ reason: error.message }, expected ? "request refused" : "upstream call failed");
  res.status(expected ? error.status : 502).json({});
});
app.listen(7000, "127.0.0.1", () => base.info("gateway listening"));
