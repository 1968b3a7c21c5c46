const app = require("express")(), [name, port] = process.argv.slice(2);

app.use(require("morgan")("common"));
app.get("/ping", (req, res) => res.send("pong"));
app.get(`/api/${name}/:id`, (req, res) => {
  const status = req.params.id % 25 == 0 ? 404 : req.params.id % 41 == 0 ? 401 : Math.random() < 0.01 ? 500 : 200;
  setTimeout(() => res.status(status).send("x".repeat(status == 200 ? req.params.id / 5 : 30)), Math.random() * 40);
});
app.listen(port, "127.0.0.1");
