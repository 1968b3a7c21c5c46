# ruff: noqa: E501
"""Lines as real programs write them, each with its time, level and message.

Times are in UTC, for a clock whose zone is UTC and whose file was last written in June 2024.
"""

from datetime import UTC, datetime

from notes_diag.logs.formats import Clock

CLOCK = Clock(UTC, datetime(2024, 6, 1, tzinfo=UTC).timestamp())
T = "2024-03-15 14:02:05"
MS = T + ".123"
US = T + ".123456"

# fmt: off
HEADS = [
    # ISO 8601 and the loggers that write it
    ("2024-03-15T14:02:05Z INFO notes.http request done", T, "info", "request done"),
    ("2024-03-15T16:02:05.123+02:00 ERROR notes.api write failed id=7", MS, "error", "write failed id=7"),
    ("2024-03-15T09:02:05.123456789-0500 WARN low disk", US, "warning", "low disk"),
    ("2024-03-15 19:32:05 +05:30 [WRN] Slow request", T, "warning", "Slow request"),
    ("2024-03-15 14:02:05,123 - myapp - ERROR - could not save", MS, "error", "could not save"),
    ("2024-03-15 14:02:05,123 worker WARNING queue is long", MS, "warning", "queue is long"),
    ("2024-03-15 14:02:05,123:CRITICAL:root:out of memory", MS, "fatal", "out of memory"),
    ("2024-03-15 14:02:05,123 FATAL [IPC handler 3] org.acme.Task: Task died", MS, "fatal", "Task died"),
    ("2024-03-15 14:02:05,123 - WARN  [Peer[id=1]:Sender@68] - Lost: an ERROR", MS, "warning", "Lost: an ERROR"),
    ("2024-03-15 14:02:05.123 [pool-1-thread-2] DEBUG c.a.Cache - miss for key", MS, "debug", "miss for key"),
    ("2024-03-15T14:02:05.123Z  INFO 812 --- [shop] [           main] c.a.Shop     : Started", MS, "info", "Started"),
    ("2024-03-15 14:02:05.123 | ERROR    | app.jobs:run:41 - job failed", MS, "error", "job failed"),
    ("2024-03-15 14:02:05.1230|WARN|Shop.Cart|cart is empty", MS, "warning", "cart is empty"),
    ("2024-03-15 14:02:05.123 2931 INFO nova.compute [req-1f - -] spawned", MS, "info", "spawned"),
    ("[2024-03-15 14:02:05,123] WARN Leader lost (kafka.Replica)", MS, "warning", "Leader lost (kafka.Replica)"),
    ("[2024-03-15T14:02:05,123][WARN ][o.e.c.Disk     ] [node-1] disk is full", MS, "warning", "disk is full"),
    ("[2024-03-15 14:02:05,123: ERROR/ForkPoolWorker-2] Task raised", MS, "error", "Task raised"),
    ("[2024-03-15 14:02:05 +0000] [81] [CRITICAL] WORKER TIMEOUT (pid:9)", T, "fatal", "WORKER TIMEOUT (pid:9)"),
    ("[2024-03-15 14:02:05] production.ERROR: Undefined index", T, "error", "Undefined index"),
    ("[2024-03-15T14:02:05Z ERROR shop::db] pool is empty", T, "error", "pool is empty"),
    ("[2024-03-15 14:02:05.123] [net] [warning] retrying", MS, "warning", "retrying"),
    ("2024-03-15T14:02:05.123Z\terror\tshop/main.go:41\tcannot bind", MS, "error", "cannot bind"),
    ("2024-03-15T14:02:05Z ERR cannot bind port=80", T, "error", "cannot bind port=80"),
    ("2024-03-15T14:02:05Z E! [agent] flush failed", T, "error", "flush failed"),
    ("2024-03-15T14:02:05.123Z error: no route", MS, "error", "no route"),
    ("E, [2024-03-15T14:02:05.123456 #4321] ERROR -- : Timeout", US, "error", "Timeout"),
    ("INFO  [main] 2024-03-15 14:02:05,123 Daemon.java:41 - Starting", MS, "info", "Starting"),
    (" WARN [main] 2024-03-15 14:02:05,123 Heap is small", MS, "warning", "Heap is small"),
    ("ERROR 2024-03-15 14:02:05,123 disk failed", MS, "error", "disk failed"),
    ("WARN[2024-03-15T14:02:05Z] no config", T, "warning", "no config"),
    ("2024-03-15 14:02:05, Info                  CBS    Loaded the stack", T, "info", "Loaded the stack"),
    ("2024-03-15 14:02:05 status installed curl:amd64 8.5", T, "", "status installed curl:amd64 8.5"),
    ("2024-03-15 14:02:05 an error occurred", T, "", "an error occurred"),
    ("2024-03-15 14:02:05 got ERROR from upstream", T, "", "got ERROR from upstream"),
    ("2024-03-15 14:02:05 Error connecting to db", T, "", "Error connecting to db"),
    ("2024-03-15 14:02:05 POST /login", T, "", "POST /login"),
    ("2024-03-15 14:02:05 INFO retry after [ERROR] from peer", T, "info", "retry after [ERROR] from peer"),
    ("\x1b[2m2024-03-15T14:02:05Z\x1b[0m \x1b[31mERROR\x1b[0m shop::db: gone", T, "error", "gone"),
    # Databases
    ("2024-03-15 14:02:05.123 UTC [77] app@shop ERROR:  deadlock detected", MS, "error", "deadlock detected"),
    ("2024-03-15 15:02:05 CET [77]: [3-1] user=app,db=shop LOG:  checkpoint", T, "info", "checkpoint"),
    ("2024-03-15 14:02:05 UTC:10.0.0.1(5122):app@shop:[77]:FATAL:  no role", T, "fatal", "no role"),
    ("2024-03-15T14:02:05.123456Z 0 [Warning] [MY-010068] [Server] Self signed", US, "warning", "Self signed"),
    ("240315 14:02:05 [Note] Ready for connections", T, "info", "Ready for connections"),
    ("812:M 15 Mar 2024 14:02:05.123 # Background save failed", MS, "warning", "Background save failed"),
    ("2024-03-15T14:02:05.123+0000 E  STORAGE  [conn4] no space", MS, "error", "no space"),
    # syslog
    ("Mar 15 14:02:05 web1 sshd[812]: Accepted publickey for ann", T, "", "Accepted publickey for ann"),
    ("Mar  5 14:02:05 web1 sshd[812]: error: no host key", "2024-03-05 14:02:05", "error", "error: no host key"),
    ("Mar 15 14:02:05 web1 kernel: [  12.345678] eth0: link is up", T, "", "eth0: link is up"),
    ("Mar 15 14:02:05 web1 app[3]: upstream sent ERROR twice", T, "", "upstream sent ERROR twice"),
    ("Mar 15 14:02:05 Mac Google Chrome[81]: cache miss", T, "", "cache miss"),
    ("Mar 15 14:02:05 mac launchd[1] (com.acme.job[7]): Exited", T, "", "Exited"),
    ("Mar 15 14:02:05 web1 last message repeated 2 times", T, "", "last message repeated 2 times"),
    ('Mar 15 14:02:05 n1 dockerd[9]: time="2024-03-15T14:02:04Z" level=error msg="no ip"', T, "error", "no ip"),
    ("Mar 15 14:02:05 n1 kubelet[9]: E0315 14:02:04.000001       9 pod.go:4] no pod", T, "error", "no pod"),
    ("<11>Mar 15 14:02:05 web1 app: it broke", T, "error", "it broke"),
    ('<12>1 2024-03-15T14:02:05.123Z web1 app 81 ID4 [a@1 b="]"] it bent', MS, "warning", "it bent"),
    ("2024-03-15T14:02:05.123456+00:00 web1 systemd[1]: Started cron", US, "", "Started cron"),
    ("type=SYSCALL msg=audit(1710511325.123:42): arch=c0 success=no", MS, "", "arch=c0 success=no"),
    # Web servers and proxies
    ('203.0.113.9 - ann [15/Mar/2024:07:02:05 -0700] "GET /a?b=1 HTTP/1.1" 200 12', T, "info", "GET /a 200"),
    ('2001:db8::1 - - [15/Mar/2024:14:02:05 +0000] "PUT /a HTTP/2.0" 503 0 "-" "curl"', T, "error", "PUT /a 503"),
    ('shop:443 203.0.113.9 - - [15/Mar/2024:14:02:05 +0000] "-" 408 - "-" "-"', T, "warning", "- - 408"),
    ('10.0.0.1 - John Doe [15/Mar/2024:14:02:05 +0000] "GET / HTTP/1.0" 401 3', T, "warning", "GET / 401"),
    ('127.0.0.1 - - [15/Mar/2024 14:02:05] "GET /x HTTP/1.1" 404 -', T, "warning", "GET /x 404"),
    ('[15/Mar/2024 14:02:05] "POST /x HTTP/1.1" 500 145', T, "error", "POST /x 500"),
    ('INFO:     127.0.0.1:5122 - "GET /x HTTP/1.1" 200 OK', None, "info", "GET /x 200"),
    ('[2024-03-15T14:02:05.123Z] "GET /x HTTP/1.1" 503 UF 0 91 3 - "203.0.113.9" "curl" "id" "shop" "-"',
     MS, "error", "GET /x 503"),
    ("Mar 15 14:02:05 lb haproxy[7]: 203.0.113.9:5122 [15/Mar/2024:14:02:04.655] in app/a 1/0/3/6/10 502 27 - - "
     '---- 1/1/1/1/0 0/0 "GET /x HTTP/1.1"', T, "error", "GET /x 502"),
    ("2024-03-15 14:02:05 10.0.0.2 GET /x q=1 443 - 203.0.113.9 curl/8 - 500 0 0 15", T, "error", "GET /x 500"),
    ("2024/03/15 14:02:05 [crit] 81#81: *5 open() failed", T, "fatal", "open() failed"),
    ("[Fri Mar 15 14:02:05.123456 2024] [core:error] [pid 81] File is missing", US, "error", "File is missing"),
    ("[Fri Mar 15 14:02:05 2024] [notice] child is in error state", T, "info", "child is in error state"),
    ("[15-Mar-2024 15:02:05 Europe/Berlin] PHP Fatal error:  Uncaught", T, "fatal", "Uncaught"),
    ("[15-Mar-2024 14:02:05] WARNING: [pool www] server is busy", T, "warning", "server is busy"),
    ("15-Mar-2024 14:02:05.123 SEVERE [main] org.acme.Core.start Failed to start", MS, "error", "Failed to start"),
    # Other dates
    ("Mar 15, 2024 2:02:05 PM org.acme.Core start", T, "", "start"),
    ("Fri Mar 15 14:02:05 UTC 2024 backup done", T, "", "backup done"),
    ("Fri, 15 Mar 2024 14:02:05 GMT app:db connected", T, "", "app:db connected"),
    ("2024/03/15 14:02:05 main.go:41: listening", T, "", "listening"),
    ("24/03/15 14:02:05 INFO executor.Executor: Running task 1", T, "info", "Running task 1"),
    ("03/15/2024 02:02:05 PM [ERROR] no licence", T, "error", "no licence"),
    ("15/03/2024 14:02:05 WARN no licence", T, "warning", "no licence"),
    ("01/02/2024 14:02:05 WARN no licence", None, "warning", "no licence"),
    ("15.03.2024 14:02:05 ERROR нет связи", T, "error", "нет связи"),
    ("2024.03.15 14:02:05.123456 [ 81 ] {} <Error> Server: no table", US, "error", "Server: no table"),
    ("[03.15 14:02:05] chrome.exe *64 - example.org:443 open", T, "", "example.org:443 open"),
    ("240315 140205 148 INFO dfs.DataNode: Receiving block", T, "info", "Receiving block"),
    ("20240315T140205Z ERROR no route", T, "error", "no route"),
    ("20240315140205 ERROR no route", T, "error", "no route"),
    ("20240315-14:2:5:12|Step_Count|3000|steps changed 35", T + ".012", "", "steps changed 35"),
    ("1710511325.123 WARN low disk", MS, "warning", "low disk"),
    ("[1710511325] SERVICE ALERT: web1;HTTP;CRITICAL", T, "", "SERVICE ALERT: web1;HTTP;CRITICAL"),
    ("1710511325123 INFO up", MS, "info", "up"),
    ("2024-02-30 14:02:05 INFO no such day", None, "info", "no such day"),
    ("E0315 14:02:05.123456    812 server.go:41] no lease", US, "error", "no lease"),
    ("W20240315 14:02:05.123456 812 main.cc:41] slow", US, "warning", "slow"),
    ("03-15 14:02:05.123  1702  2395 W ActivityManager: slow start", MS, "warning", "slow start"),
    ("03-15 14:02:05.123 E/Camera( 812): no device", MS, "error", "no device"),
    ("[W 240315 14:02:05 web:41] 404 GET /x", T, "warning", "404 GET /x"),
    # The time after a few columns, or after a file's or container's name
    ("- 1710511325 2024.03.15 R1-M0-N4 2024-03-15-06.02.05.123456 R1-M0-N4 RAS KERNEL FATAL data error",
     T, "fatal", "data error"),
    ("- 1710511325 2024.03.15 cn12 Mar 15 06:02:05 cn12/cn12 crond[29]: session closed", T, "", "session closed"),
    ("4021 node-12 action start 1710511325 1 boot (command 19)", T, "", "1 boot (command 19)"),
    ("app.log.1:2024-03-15 14:02:05 ERROR no route", T, "error", "no route"),
    ("/var/log/syslog:41:Mar 15 14:02:05 web1 cron[3]: ran", T, "", "ran"),
    ("api.log.1.2024-03-14_13:53:08 2024-03-15 14:02:05.123 25 INFO a.b [-] up", MS, "info", "up"),
    ("web-1  | 2024-03-15T14:02:05Z ERROR no route", T, "error", "no route"),
    ('db     | {"time":"2024-03-15T14:02:05Z","level":"warn","msg":"slow"}', T, "warning", "slow"),
    # A level, or a time of day, alone
    ("ERROR:root:could not save", None, "error", "could not save"),
    ("[WARN] low disk", None, "warning", "low disk"),
    ("fail: Shop.Cart[0]", None, "error", "Shop.Cart[0]"),
    ("SEVERE: Failed to start", None, "error", "Failed to start"),
    ("[14:02:05 ERR] no route", None, "error", "no route"),
    ("14:02:05.123 [main] WARN  c.a.Shop - low disk", None, "warning", "low disk"),
    ("[   12.345678] usb 1-1: new device", None, "", "usb 1-1: new device"),
    # logfmt
    ('time=2024-03-15T14:02:05.123Z level=WARN msg="low disk" free=3', MS, "warning", "low disk"),
    ('level=error ts=2024-03-15T14:02:05Z caller=a.go:4 msg="no \\"ip\\""', T, "error", 'no "ip"'),
    ('ts=2024-03-15T14:02:05Z caller=a.go:4 msg="saw level=error" level=info', T, "info", "saw level=error"),
    ('level=debug msg="no time here"', None, "debug", "no time here"),
    # JSON lines
    ('{"time": "2024-03-15T14:02:05Z", "level": "error", "message": "no route"}', T, "error", "no route"),
    ('{"level":50,"time":1710511325123,"pid":8,"msg":"no route"}', MS, "error", "no route"),
    ('{"level":"warn","ts":1710511325.1234567,"msg":"slow"}', US, "warning", "slow"),
    ('{"name":"a","pid":8,"level":60,"msg":"gone","time":"2024-03-15T14:02:05.123Z"}', MS, "fatal", "gone"),
    ('{"@t":"2024-03-15T14:02:05Z","@mt":"Sold {Item}","Item":4}', T, "info", "Sold {Item}"),
    ('{"@timestamp":"2024-03-15T14:02:05Z","log":{"level":"error"},"message":"m"}', T, "error", "m"),
    ('{"t":{"$date":"2024-03-15T14:02:05.123+00:00"},"s":"W","c":"NET","msg":"slow"}', MS, "warning", "slow"),
    ('{"__REALTIME_TIMESTAMP":"1710511325123456","PRIORITY":"3","MESSAGE":"m"}', US, "error", "m"),
    ('{"user":{"level":"error","time":"2020-01-01T00:00:00Z"},"msg":"m"}', None, "", "m"),
    ('{"time_local":"15/Mar/2024:14:02:05 +0000","method":"GET","status":502}', T, "error", "method=GET status=502"),
    ('{"time":"2024-03-15T14:02:05Z","level":"error","msg":"cut o', T, "error",
     '{"time":"2024-03-15T14:02:05Z","level":"error","msg":"cut o'),
    # Containers
    ('{"log":"ERROR:root:gone\\n","stream":"stderr","time":"2024-03-15T14:02:05.123456789Z"}', US, "error", "gone"),
    ('{"log":"{\\"level\\":\\"warn\\",\\"msg\\":\\"slow\\"}\\n","stream":"stdout","time":"2024-03-15T14:02:05Z"}',
     T, "warning", "slow"),
    ('{"log":"plain words\\n","stream":"stderr","time":"2024-03-15T14:02:05Z"}', T, "", "plain words"),
    ("2024-03-15T14:02:05.123456789Z stderr F 2024/03/15 14:02:04 [error] 8#8: gone", US, "error", "gone"),
    ('2024-03-15T14:02:05Z stdout F {"level":"warn","msg":"slow"}', T, "warning", "slow"),
    ("2024-03-15T14:02:05Z stdout F plain words", T, "", "plain words"),
]

CONTINUATIONS = r"""

Traceback (most recent call last):
  File "/srv/app.py", line 8, in save
sqlite3.OperationalError: database is locked
ValueError: 2024-03-15 14:02:05 is in the past
KeyError: 1710511325
During handling of the above exception, another exception occurred:
The above exception was the direct cause of the following exception:
Exception in thread "main" java.lang.IllegalStateException: ERROR at 14:02:05
	at org.acme.Shop.sell(Shop.java:41)
Caused by: org.postgresql.util.PSQLException: ERROR: deadlock detected
org.postgresql.util.PSQLException: FATAL: no role
	... 12 more
panic: runtime error: index out of range [3] with length 3
fatal error: all goroutines are asleep - deadlock!
goroutine 1 [running]:
main.(*Shop).sell(0xc000012345, {0x4b2, 0x3})
created by net/http.(*Server).Serve in goroutine 1
[signal SIGSEGV: segmentation violation code=0x1 addr=0x0 pc=0x47e]
exit status 2
Error: connect ECONNREFUSED 127.0.0.1:5432
TypeError [ERR_INVALID_ARG_TYPE]: bad path
/srv/app/index.js:10
System.InvalidOperationException: Sequence contains no elements
 ---> System.IO.IOException: Broken pipe
--- End of stack trace from previous location ---
{
  "time": "2024-03-15T14:02:05Z",
"level": "error",
}
    2024-03-15 14:02:05 ERROR an indented quotation
order 1710511325 was not found
DETAIL:  Key (id)=(7) already exists.
2024-03-15 14:02:05.123 UTC [77] app@shop DETAIL:  Process 77 waits for ShareLock.
2024-03-15 14:02:05.123 UTC [77] STATEMENT:  SELECT 1
2024-03-15 14:02:05 UTC:10.0.0.1(5122):app@shop:[77]:HINT:  See the server log.
web-1  |   File "/srv/app.py", line 8, in save
web-1  | ValueError: no
2024-03-15T14:02:05Z stderr F Traceback (most recent call last):
2024-03-15T14:02:05Z stderr F   File "/srv/app.py", line 8, in save
2024-03-15T14:02:05Z stderr F java.io.IOException: Broken pipe
2024-03-15T14:02:05Z stderr F main.main()
2024-03-15T14:02:05Z stderr F
{"log":"\u0009at org.acme.Shop.sell(Shop.java:41)\n","stream":"stderr","time":"2024-03-15T14:02:05Z"}
{"log":"goroutine 1 [running]:\n","stream":"stderr","time":"2024-03-15T14:02:05Z"}
{"log":"\n","stream":"stderr","time":"2024-03-15T14:02:05Z"}""".split("\n")[1:]

# A line, and all of its fields.
FIELDS = [
    ('2024-03-15 14:02:05 INFO done a=1 b="x y=2" c= d=/p?q=1&r=2 a=9',
     {"a": "1", "b": "x y=2", "c": "", "d": "/p?q=1&r=2"}),
    ('INFO said "status=500 or \\" status=501" status=200', {"status": "200"}),
    ("INFO Job{id=7, name=f(x)} [user=ann,role=admin]", {"id": "7", "name": "f(x)", "user": "ann", "role": "admin"}),
    ("INFO login password=*** город=Тверь city=Тверь", {"password": "***", "city": "Тверь"}),
    ('{"a":{"b":{"c":500}},"ok":true,"no":null,"x":1.50,"l":[1,"a"],"id":12345678901234567890123}',
     {"a.b.c": "500", "ok": "true", "no": "null", "x": "1.50", "l": '[1,"a"]', "id": "12345678901234567890123"}),
    ('{"a":{"b":2},"a.b":1}', {"a.b": "1"}),
    ('{"msg":"status=500","a":', {}),
    ('{"a":' * 65 + "1" + "}" * 65, {}),
    ('2024-03-15T14:02:05Z\tinfo\tsold n=1\t{"item": {"id": 4}}', {"n": "1", "item.id": "4"}),
    ('[2024-03-15 14:02:05] app.INFO: sold {"id":4} []', {"id": "4"}),
    ('{"log":"sold id=4\\n","stream":"stdout"}', {"log": "sold id=4\n", "stream": "stdout", "id": "4"}),
    ('2024-03-15T14:02:05Z stdout F {"status":500}', {"status": "500"}),
    ("Mar 15 14:02:05 web1 sshd[812]: failure; uid=0", {"host": "web1", "program": "sshd", "pid": "812", "uid": "0"}),
    ("<12>1 2024-03-15T14:02:05Z web1 app - - - bent", {"host": "web1", "program": "app"}),
    ('203.0.113.9 - ann [15/Mar/2024:14:02:05 +0000] "GET /a?b=1 HTTP/1.1" 502 12 "http://r/" "x \\"y\\"" rt=0.2',
     {"client": "203.0.113.9", "user": "ann", "method": "GET", "path": "/a", "query": "b=1", "status": "502",
      "bytes": "12", "referer": "http://r/", "user_agent": 'x \\"y\\"', "rt": "0.2"}),
    ('access.log:203.0.113.9 - - [15/Mar/2024:14:02:05 +0000] "\\x16\\x03" 400 - "-" "-"',
     {"client": "203.0.113.9", "status": "400"}),
    ('::ffff:203.0.113.9 - - [15/Mar/2024:14:02:05 +0000] "GET / HTTP/1.1" 304 -',
     {"client": "::ffff:203.0.113.9", "method": "GET", "path": "/", "status": "304"}),
    ('INFO:     127.0.0.1:5122 - "GET /x HTTP/1.1" 200 OK',
     {"client": "127.0.0.1", "method": "GET", "path": "/x", "status": "200"}),
    ('[2024-03-15T14:02:05Z] "GET /x HTTP/2" 200 - 0 91 3 2 "203.0.113.9" "curl" "id" "shop" "-"',
     {"client": "203.0.113.9", "method": "GET", "path": "/x", "status": "200", "bytes": "91", "user_agent": "curl"}),
    ('[2024-03-15 14:02:05] [INFO] "nightly" 120 rows copied', {}),
]
# fmt: on

LINES = [line.encode() for line in (*(row[0] for row in HEADS + FIELDS), *CONTINUATIONS)]
