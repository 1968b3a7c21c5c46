package main

import (
	"log/slog"
	"math/rand"
	"net/http"
	"os"
	"time"
)

func main() {
	log := slog.New(slog.NewTextHandler(os.Stdout, nil))
	handle(log, "/route", "trace", func(log *slog.Logger, r *http.Request) any {
		began, metres := time.Now(), 100*(8+rand.Intn(150))
		if pause(8, 35); on("geo-is-slow") {
			pause(900, 1700)
		}
		if rand.Intn(40) == 0 {
			log.Warn("traffic feed is stale, using typical speeds", "city", r.FormValue("city"))
		}
		log.Info("route computed", "metres", metres, "took", time.Since(began).Round(time.Millisecond))
		return map[string]int{"Metres": metres}
	})
	handle(log, "/nearby", "trace", func(log *slog.Logger, r *http.Request) any {
		found := rand.Intn(30)
		log.Info("drivers nearby", "city", r.FormValue("city"), "count", found)
		return found
	})
	log.Info("listening", "port", 7003)
	http.ListenAndServe("127.0.0.1:7003", nil)
}
