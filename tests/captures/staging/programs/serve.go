package main

import (
	"encoding/json"
	"log/slog"
	"math/rand"
	"net/http"
	"os"
	"time"
)

func on(flag string) bool { _, err := os.Stat(flag); return err == nil }

func pause(from, to int) { time.Sleep(time.Duration(from+rand.Intn(to-from)) * time.Millisecond) }

func handle(base *slog.Logger, path, key string, answer func(*slog.Logger, *http.Request) any) {
	http.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		json.NewEncoder(w).Encode(answer(base.With(key, r.Header.Get("X-Trace-Id")), r))
	})
}
