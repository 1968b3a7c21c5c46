package main

import (
	"encoding/json"
	"log"
	"math/rand"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

var shelves = map[string]int{}

func index(batch string) {
	var categories []string
	text, _ := os.ReadFile(batch)
	json.Unmarshal(text, &categories)
	log.Printf("[INFO] indexing %s (%d products)", batch, len(categories))
	for _, category := range categories {
		shelves[strings.Split(category, "/")[1]]++
	}
	os.Remove(batch)
	log.Printf("[INFO] committed %s", batch)
}

func query(w http.ResponseWriter, r *http.Request) {
	if pause(4, 40); rand.Intn(90) == 0 {
		log.Printf("[ERROR] query %q: context deadline exceeded", r.FormValue("q"))
		w.WriteHeader(504)
		return
	}
	log.Printf("[INFO] %s q=%s hits=%d", r.URL.Path, r.FormValue("q"), rand.Intn(200))
}

func main() {
	log.Print("[INFO] search 1.8.2 starting, loading segments")
	pause(1500, 2200)
	http.HandleFunc("/search", query)
	http.HandleFunc("/suggest", query)
	go http.ListenAndServe("127.0.0.1:9200", nil)
	log.Print("[INFO] listening on :9200")
	for range time.Tick(2 * time.Second) {
		batches, _ := filepath.Glob("spool/*.json")
		for _, batch := range batches {
			index(batch)
		}
	}
}
