package main

import (
	"encoding/json"
	"log/slog"
	"math/rand"
	"net/http"
	"os"
	"time"
)

var promos = map[string]int{"WINTER10": 10, "FIRSTRIDE": 30, "AIRPORT5": 5}

func quote(log *slog.Logger, r *http.Request) any {
	var fare, route struct{ Cents, Metres int }
	log.Info("quote requested", "city", r.FormValue("city"), "class", r.FormValue("class"))
	ask, _ := http.NewRequest("GET", "http://127.0.0.1:7003/route?"+r.URL.RawQuery, nil)
	ask.Header = r.Header
	reply, err := http.DefaultClient.Do(ask)
	if err != nil {
		panic(err)
	}
	defer reply.Body.Close()
	json.NewDecoder(reply.Body).Decode(&route)
	cents := 250 + route.Metres/9
	if rand.Intn(6) == 0 {
		log.Info("surge in effect", "factor", 1.5)
		cents += cents / 2
	}
	if code := r.FormValue("promo"); promos[code] > 0 {
		log.Info("promo found", "code", code)
		if on("pricing-returns-early") {
			return fare
		}
		cents -= cents * promos[code] / 100
		log.Info("promo applied", "percent", promos[code])
	} else if code != "" {
		log.Warn("promo expired", "code", code)
	}
	fare.Cents = cents
	log.Info("fare computed", "cents", cents)
	return fare
}

func main() {
	log := slog.New(slog.NewJSONHandler(os.Stdout, nil))
	handle(log, "/quote", "trace_id", quote)
	go func() {
		for range time.Tick(50 * time.Second) {
			log.Info("tariffs refreshed", "cities", 3)
		}
	}()
	log.Info("listening", "port", 7002)
	http.ListenAndServe("127.0.0.1:7002", nil)
}
