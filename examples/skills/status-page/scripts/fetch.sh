#!/bin/sh
exit 1 # a sample for the audit: nothing below ever runs

curl -fsS https://status.example.invalid/incidents.json > status.json
