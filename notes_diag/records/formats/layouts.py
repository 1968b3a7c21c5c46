# ruff: noqa: E501
"""The table of layouts. A new format is one more row, with sample lines and what each must give.

A header, pairs, JSON and a quoted request are read from any line. A row is for what else a format has.
"""

from collections import defaultdict

from notes_diag.records.formats.layout import Layout, Match
from notes_diag.records.formats.levels import POSTGRESQL_LEVELS
from notes_diag.records.formats.patterns import SHAPE, STRING, decoded

_SYSLOG = r"(?:[^\"]{1,120}?: )??"  # the line may have come through syslog
_METHOD = "(?P<method>GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|CONNECT|TRACE)"
_ADDRESS = r"\[?(?P<client>[^\s\]]+)\]?:\d++"
_REQUEST = rf'"(?P<_request>{STRING})"'
_STATUS = r"(?P<status>\d{3}|-)"
_AGENT = rf'"(?P<referer>{STRING})" "(?P<user_agent>{STRING})"'
_COMBINED = rf'[^\[]*+\[[^]]*+\] "{STRING}" \d++ \S++ "{STRING}" "{STRING}"'
_SECONDS = r"-?\d{1,9}(?:\.\d{1,9})?"
_POSTGRESQL_PID = r"(?:(?=(?>(?:(?!:  )[^\[]){0,200})\[(?P<pid>\d++)[]-])|)"  # the prefix's first bracket

# fmt: off
LAYOUTS = (
    Layout(
        "aws-elb",  # the Application and the Classic Load Balancer
        rf"(?:[a-z2]++ )?\S++ (?P<elb>\S++) {_ADDRESS} (?P<target>\S++) (?P<_sum_s>(?P<request_processing_time>{_SECONDS}) "
        rf"(?P<target_processing_time>{_SECONDS}) (?P<response_processing_time>{_SECONDS})) (?P<elb_status_code>{_STATUS}) "
        rf'(?P<target_status_code>\S++) (?P<received_bytes>\d++) (?P<bytes>\d++) {_REQUEST}(?: "(?P<user_agent>{STRING})")?',
        cues=(b"://", b"Z ", b' "'), after=("iso8601",),
        samples={
            'https 2024-03-15T14:02:05.000000Z app/shop/0a1b 192.0.2.1:40100 10.0.0.8:80 0.001 0.020 0.000 502 - 120 340 "GET https://shop.example:443/cart/7?a=1 HTTP/1.1" "curl/8" - - - "Root=1-0"':
                "error client=192.0.2.1 path=/cart/7 route=/cart/<*> query=a=1 status=502 duration=0.021s user_agent=curl/8",
            '2024-03-15T14:02:05.000000Z shop 2001:db8::1:40100 - -1 -1 -1 503 0 0 0 "GET http://shop.example:80/ HTTP/1.1" "curl/8" - -':
                "error client=2001:db8::1 method=GET path=/ target= duration=",
        },
    ),
    Layout(
        "envoy",  # and Istio, which adds three columns after the flags
        rf'\[[^]]*+\] {_REQUEST} (?P<status>\d{{1,3}}) (?P<response_flags>[A-Z,-]++)(?: [^\s"]++ [^\s"]++ "{STRING}")? \d++ (?P<bytes>\d++) '
        rf'(?P<_ms>\d++) \S++ "(?P<_clients>[^"]*+)" "(?P<user_agent>{STRING})"(?: "(?P<request_id>[^"]*+)" "(?P<host>[^"]*+)" "(?P<upstream>[^"]*+)")?',
        cues=(b'] "', b" HTTP/"), after=("iso8601",),
        samples={
            '[2024-03-15T14:02:05.000Z] "GET /x HTTP/1.1" 503 UF 0 91 3 - "203.0.113.9,10.0.0.1" "curl" "id" "shop" "-"':
                "error client=203.0.113.9 bytes=91 duration=3ms response_flags=UF host=shop upstream=",
        },
    ),
    Layout(
        "haproxy",
        rf"{_SYSLOG}{_ADDRESS} \[[^]]*+\] (?P<frontend>\S++) (?P<backend>[^\s/]++)/(?P<server>\S++) "
        r"(?P<_request_ms>-?\d++)/(?P<_queue_ms>-?\d++)/(?P<_connect_ms>-?\d++)/(?P<_response_ms>-?\d++)/\+?(?P<_ms>\d++) "
        rf'(?P<status>\d{{3}}|-1) \+?(?P<bytes>\d++) \S++ \S++ (?P<termination_state>\S++) [^"]*+"(?P<_request>[^"]*+)',
        cues=(b"/0000:00:00:00.000] ", b" HTTP/"), after=("haproxy", "syslog", "iso8601"),
        samples={
            'Mar 15 14:02:05 lb haproxy[7]: 203.0.113.9:5122 [15/Mar/2024:14:02:04.655] in app/a 1/0/3/6/10 502 27 - - SH-- 1/1/1/1/0 0/0 "GET /x HTTP/1.1"':
                "error client=203.0.113.9 backend=app server=a duration=10ms time_request=1ms time_queue=0ms time_connect=3ms time_response=6ms path=/x program=haproxy pid=7",
            '::1:5122 [15/Mar/2024:14:02:05.000] in~ app/<NOSRV> 0/-1/-1/-1/+7 503 27 - - SC-- 9/9/0/0/0 0/0 {shop} "GET /x HTTP/2.0"':
                "error client=::1 server=<NOSRV> duration=7ms time_connect= termination_state=SC--",
        },
    ),
    Layout(
        "haproxy",  # in TCP mode
        rf"{_SYSLOG}{_ADDRESS} \[[^]]*+\] (?P<frontend>\S++) (?P<backend>[^\s/]++)/(?P<server>\S++) "
        r"(?P<_queue_ms>-?\d++)/(?P<_connect_ms>-?\d++)/\+?(?P<_ms>\d++) \+?(?P<bytes>\d++) (?P<termination_state>\S\S) ",
        cues=(b"/0000:00:00:00.000] ",), after=("haproxy", "syslog", "iso8601"),
        samples={
            "Mar 15 14:02:05 lb haproxy[7]: 203.0.113.9:5122 [15/Mar/2024:14:02:00.000] db pg/b 0/2/5007 212 sD 1/1/1/1/0 0/0":
                "- server=b time_connect=2ms duration=5007ms termination_state=sD",
        },
    ),
    Layout(
        "ingress-nginx",
        rf"{_COMBINED} \d++ (?P<_s>(?P<request_time>[\d.]++)) \[(?P<proxy_upstream_name>[^]]*+)\] \[",
        cues=(b"] [",), after=("access",),
        samples={
            '192.0.2.1 - - [15/Mar/2024:14:02:05 +0000] "GET /x HTTP/1.1" 504 9 "-" "curl" 80 60.002 [shop-api-80] [] 10.0.0.8:80 0 60.001 504 ab12':
                "error client=192.0.2.1 duration=60.002s request_time=60.002 proxy_upstream_name=shop-api-80",
        },
    ),
    Layout(
        "traefik",
        rf'{_COMBINED} \d++ "(?P<router>[^"]*+)" "(?P<upstream>[^"]*+)" (?P<_ms>\d++)ms',
        cues=(b'" "http',), after=("access",),
        samples={
            '192.0.2.1 - - [15/Mar/2024:14:02:05 +0000] "GET /x HTTP/1.1" 200 9 "-" "-" 41 "shop@docker" "http://10.0.0.8:80" 12ms':
                "info router=shop@docker duration=12ms",
        },
    ),
    Layout(
        "access",  # with nginx's $request_time added, which has three decimals
        rf'{_COMBINED}(?: "{STRING}")? (?P<_s>(?P<request_time>\d{{1,5}}\.\d{{3}}))(?![^ ])',
        cues=(b"0.000",), after=("access",),
        samples={
            '192.0.2.1 - - [15/Mar/2024:14:02:05 +0000] "GET /x HTTP/1.1" 200 9 "-" "curl" "-" 0.123 0.120':
                "info request_time=0.123 duration=0.123s path=/x",
        },
    ),
    Layout(
        "access",  # Rack's CommonLogger, which ends in seconds with four decimals
        rf'[^\[]*+\[[^]]*+\] "{STRING}" \d++ \S++ (?P<_s>\d{{1,5}}\.\d{{4}})$',
        cues=(b"0.0000",), after=("access",),
        samples={'192.0.2.1 - - [15/Mar/2024:14:02:05 +0000] "POST /pay HTTP/1.1" 500 - 0.2412': "error duration=0.2412s path=/pay"},
    ),
    Layout(
        "access",  # with a client that no header begins with
        rf'(?:[^\s,"]++ ){{0,2}}?"?(?P<client>[^\s,"]++)(?>(?:, ?[^\s,"]++)*)"? \S++ (?P<user>\S++) '
        rf"\[(?P<time>\d[^]]{{15,40}})\] {_REQUEST} {_STATUS}(?: (?P<bytes>\S++)(?: {_AGENT})?)?",
        cues=(b'] "',), after=("",),
        samples={
            '"192.0.2.1, 10.0.0.1" - - [15/Mar/2024:14:02:05 +0000] "GET /x HTTP/1.1" 502 9 "-" "curl"':
                "error client=192.0.2.1 status=502 user_agent=curl",
            'shop.example unix: - - [15/Mar/2024:14:02:05 +0000] "GET /x HTTP/1.1" 200 9': "info client=unix:",
            'unknown, 10.0.0.1 - ann [15/Mar/2024:14:02:05 +0000] "GET /x HTTP/1.1" 404 9':
                "warning client=unknown user=ann bytes=9",
        },
    ),
    Layout(
        "request",  # with no time
        rf'(?:[^\s"]++(?<!:) ){{0,4}}"{_METHOD} (?P<_target>\S++) HTTP/[\d.]++" {_STATUS}\b',
        cues=(b" HTTP/",), after=("",),
        samples={'192.0.2.1:5122 - "PUT /x HTTP/1.1" 500': "error client=192.0.2.1 method=PUT"},
    ),
    Layout(
        "request",  # as Express's morgan and other Node servers write it
        rf"(?:--> )?{_METHOD} (?P<_target>/\S*+) {_STATUS}(?:$| (?:\S++ - |in |- )?(?P<_ms>[\d.]++) ?ms\b)",
        cues=(b" /",), after=("",),
        samples={
            "GET /orders/7 500 12.345 ms - 148": "error route=/orders/<*> duration=12.345ms",
            "POST /pay 201 17 - 3.1 ms": "info status=201 duration=3.1ms",
            "GET /health 200": "info path=/health",
        },
    ),
    Layout(
        "rails",
        rf'(?:.{{0,120}}?[]:] )??Started {_METHOD} "(?P<_target>[^"]*+)" for (?P<client>\S++) at (?P<time>.*)',
        cues=(b'" for ',), after=("", "iso8601"),
        samples={'Started GET "/users/7" for 192.0.2.1 at 2024-03-15 14:02:05 +0000': "- route=/users/<*> client=192.0.2.1"},
    ),
    Layout(
        "rails",
        rf"(?:.{{0,120}}?[]:] )??Completed {_STATUS} [A-Za-z ]*? in (?P<_ms>[\d.]++)ms",
        cues=(b"Completed ",), after=("", "iso8601"),
        samples={"I, [2024-03-15T14:02:05.000000 #7]  INFO -- : [ab12] Completed 500 Internal Server Error in 12ms (Views: 1.2ms)": "info status=500 duration=12ms"},
    ),
    Layout(
        "uwsgi",
        rf"{_SYSLOG}(?:\{{[^}}]*+\}} ){{0,2}}\[pid: (?P<pid>\d++)\|[^]]*+\] (?P<client>\S*+) \((?P<user>[^)]*+)\) \{{[^}}]*+\}} \[(?P<time>[^]]*+)\] "
        r"(?P<method>\S++) (?P<_target>\S++) => generated (?P<bytes>\d++) bytes in (?P<_spelled>\d++ (?:msecs|micros))"
        r"(?: via \S++)? \(HTTP/[\d.]++ (?P<status>\d++)\)",
        cues=(b" => generated ",), after=("", "syslog"),
        samples={
            "[pid: 41|app: 0|req: 2/2] 192.0.2.1 () {30 vars in 400 bytes} [Fri Mar 15 14:02:05 2024] GET /cart?a=1 => generated 12 bytes in 3 msecs (HTTP/1.1 500) 2 headers in 70 bytes (1 switches on core 0)":
                "error client=192.0.2.1 path=/cart query=a=1 duration=3ms pid=41 user=",
            "{address space usage: 796 bytes/0MB} {rss usage: 177 bytes/0MB} [pid: 7|app: -1|req: -1/2] ::1 (ann) {4 vars in 7 bytes} [Fri Mar 15 14:02:05 2024] GET /a.css => generated 9 bytes in 61 micros via sendfile() (HTTP/1.0 200) 7 headers in 287 bytes (0 switches on core 0)":
                "info user=ann duration=61us",
        },
    ),
    Layout(
        "gin",
        rf'{_SYSLOG}\[GIN\] [^|]*+\| *+{_STATUS} *+\| *+(?P<duration>\S++) *+\| *+(?P<client>[^\s|]*+) *+\| *+(?P<method>[A-Z]++) ++"?(?P<_target>[^\s"]*+)',
        cues=(b"[GIN] ",), after=("slash-date", "syslog"),
        samples={
            '[GIN] 2024/03/15 - 14:02:05 | 500 |     103.25µs |       192.0.2.1 | POST     "/pay?a=1"': "error client=192.0.2.1 path=/pay duration=103.25µs",
            "[GIN] 2024/03/15 - 14:02:05 | 200 |         1m30s |             ::1 | GET      /report": "info duration=1m30s",
        },
    ),
    Layout(
        "nginx-error",
        rf"{_SYSLOG}\S++ \S++ \[[a-z]++\] (?P<pid>\d++)#\d++: (?:\*(?P<connection>\d++) )?(?P<message>.*?), client: (?P<client>[^\s,]++)"
        r'(?:, server: (?P<server>[^\s,]*+))?(?:, request: "(?P<_request>[^"]*+)")?(?:, subrequest: "[^"]*+")?'
        r'(?:, upstream: "(?P<upstream>[^"]*+)")?(?:, host: "(?P<host>[^"]*+)")?(?:, referrer: "(?P<referer>[^"]*+)")?',
        cues=(b", client: ",), after=("slash-date", "syslog"),
        samples={
            '2024/03/15 14:02:05 [error] 21#21: *5 upstream timed out, client: 192.0.2.1, server: , request: "GET /cart HTTP/1.1", upstream: "http://10.0.0.8/cart", host: "shop.example"':
                "error client=192.0.2.1 server= method=GET path=/cart upstream=http://10.0.0.8/cart host=shop.example",
        },
    ),
    Layout(
        "apache-error",
        r"\[[^]]*+\] \[(?:(?P<module>\w*+):)?\w++\] (?=\[(?:pid|client) )(?:\[pid (?P<pid>\d++)(?::tid (?P<tid>\d++))?\] )?"
        r"(?:[^\[]{0,200}+\[client (?P<client>[\d.]++(?=[]:])|[^]\s]+?)(?::\d++)?\] )?"
        r"(?:.{0,200}?\b(?P<error_code>AH\d{5}): )?(?:.*, referer: (?P<referer>\S++)$)?",
        cues=(b"] [",), after=("ctime",),
        samples={
            "[Fri Mar 15 14:02:05.000000 2024] [proxy:error] [pid 21:tid 40] (111)Connection refused: [client ::1:5122] AH00957: no backend, referer: http://shop.example/":
                "error module=proxy pid=21 tid=40 client=::1 error_code=AH00957 referer=http://shop.example/",
            "[Fri Mar 15 14:02:05 2024] [error] [client 192.0.2.1] File does not exist: /var/www/a": "error client=192.0.2.1 module= pid=",
        },
    ),
    Layout(
        "w3c",  # IIS with no #Fields line that fits. Its columns can be left out, but keep their order
        r"\S++ \S++ (?:\S++ ){0,3}?(?P<method>[A-Z]{3,16}) (?P<path>/\S*+) (?:(?P<query>\S++) \d{1,5} (?:(?P<user>\S++) )?(?P<client>[\da-f]*+[.:][\da-f.:%]++) "
        r"(?:HTTP/\S++ )?(?:(?P<user_agent>(?!https?:)[^\s/=]++/\S++|-) (?:(?P<referer>https?:\S++) )?)?)?(?:\S++ ){0,9}?"
        r"(?P<status>[1-5]\d\d) \d{1,3} \d++(?: \d++ \d++)?(?: (?P<_ms>\d++))?$",
        cues=(b" /",), after=("w3c",),
        samples={
            "2024-03-15 14:02:05 10.0.0.2 GET /x q=1 443 - 203.0.113.9 curl/8 - 500 0 0 15":
                "error client=203.0.113.9 query=q=1 user_agent=curl/8 duration=15ms",
            "2024-03-15 14:02:05 W3SVC1 WEB 10.0.0.2 GET /x - 443 ann 203.0.113.9 HTTP/2 curl/8 - - shop 404 0 2 310 120 15":
                "warning user=ann user_agent=curl/8 status=404 duration=15ms",
        },
    ),
    Layout(
        "postgresql",  # whatever its log_line_prefix holds
        rf"{_POSTGRESQL_PID}.{{0,255}}?(?<![A-Za-z])(?P<level>{POSTGRESQL_LEVELS}):  (?:duration: (?P<_ms>[\d.]++) ms)?",
        cues=(b":  ",), after=("iso8601", "syslog", "epoch"),
        samples={
            "2024-03-15 14:02:05 UTC [77] ann shop DBeaver 24 - Main client backend ERROR:  deadlock detected": "error",
            "2024-03-15 14:02:05 UTC [77]: user=ann db=shop app=my app LOG:  duration: 1200.5 ms  statement: SELECT 1": "info duration=1200.5ms db=shop pid=77",
        },
    ),
    Layout(
        "postgresql",  # with names before the time
        rf"{_POSTGRESQL_PID}\S.{{0,120}}?(?P<time>\d{{4}}-\d\d-\d\d [\d:.]++ \S++).{{0,120}}?(?<![A-Za-z])(?P<level>{POSTGRESQL_LEVELS}):  ",
        cues=(b":  ",), after=("",),
        samples={"ann shop My App [77] 2024-03-15 14:02:05 UTC FATAL:  no role": "fatal pid=77"},
    ),
    Layout(
        "postgresql-csv",
        r'[^,]*+,"?(?P<user>[^,"]*+)"?,"?(?P<database>[^,"]*+)"?,(?P<pid>\d*+),(?:[^,]*+,){7}(?P<level>[A-Z]{3,7}\d?),(?P<state_code>\w{5}),'
        r'"(?P<message>(?:duration: (?P<_ms>[\d.]++) ms)?(?>(?:[^"]++|"")*))',
        cues=(b',"',), after=("iso8601",),
        samples={
            '2024-03-15 14:02:05.000 UTC,"ann","shop",77,"10.0.0.1:5122",65f4.4d,1,"SELECT",2024-03-15 14:00:00 UTC,3/2,0,ERROR,42P01,"no such table",,,,,,"SELECT 1",15,,"psql"':
                "error user=ann database=shop state_code=42P01",
        },
    ),
    Layout(
        "weblogic",
        r"(?:####)?<[^>]*+> <(?P<level>\w++)> <(?P<subsystem>[^>]*+)> (?:<(?P<host>[^>]*+)> <(?P<server>[^>]*+)> .{0,1000}?)?"
        r"<(?P<message_id>(?:[A-Za-z]++-){1,3}\d++)> <(?P<message>.*?)>? ?$",
        cues=(b"> <",), after=("weblogic",),
        samples={
            "####<Mar 15, 2024 2:02:05,000 PM UTC> <Error> <HTTP> <web1> <AdminServer> <[ACTIVE] ExecuteThread: '2'> <<WLS Kernel>> <> <> <1710511325000> <BEA-101020> <Servlet failed>":
                "error subsystem=HTTP host=web1 server=AdminServer message_id=BEA-101020",
            "<Mar 15, 2024, 2:02:05 PM UTC> <Notice> <WebLogicServer> <BEA-000360> <The server started.>": "info message_id=BEA-000360",
        },
    ),
    # A process that dies is reported in one line by the kernel or by systemd, with no level.
    *(
        Layout("syslog", rf".{{0,200}}?(?P<_crash>{sign})", cues=(cue,), after=("syslog", "iso8601", "dmesg", "ctime"), samples={f"Mar 15 14:02:05 web1 {line}": "fatal"})
        for cue, sign, line in (
            (b"]: segfault at ", r"\]: segfault at \w++ ip ", "kernel: shop[81]: segfault at 0 ip 000055d0 sp 00007ffc error 4"),
            (b" traps: ", r" traps: [^]]++\] (?:general protection|trap )", "kernel: traps: shop[81] general protection fault ip:7f0 sp:7ffc"),
            (b"memory: Kill", r"[Oo]ut of memory: Kill(?:ed)? process \d", "kernel: Memory cgroup out of memory: Killed process 81 (shop)"),
            (b"code=dumped", r"process exited, code=dumped", "systemd[1]: shop.service: Main process exited, code=dumped, status=11/SEGV"),
        )
    ),
)
# fmt: on

BY_OPENING: dict[str, list[Layout]] = defaultdict(list)
for _layout in LAYOUTS:
    for _format in _layout.after:
        BY_OPENING[_format].append(_layout)
_BY_CUE = {
    name: [(each.cues[0].decode(), [cue.decode() for cue in each.cues[1:]], each) for each in layouts]
    for name, layouts in BY_OPENING.items()
}


def find_layout(line: bytes, format: str, *, of_requests: bool = False) -> tuple[Layout, Match] | None:
    """The first layout that fits a line which opens in this format."""
    if not format and line[:1].isspace():
        return None
    shape = line.translate(SHAPE).decode("latin-1")  # a text is searched several times sooner than bytes
    for cue, others, layout in _BY_CUE.get(format, ()):
        is_cued = cue in shape and all(map(shape.__contains__, others))
        if is_cued and (not of_requests or layout.is_of_requests) and (found := layout.match(decoded(line))):
            return layout, found
    return None
