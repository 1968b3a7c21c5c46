package rides;

import com.sun.net.httpserver.*;
import java.io.*;
import java.net.*;
import java.util.*;
import java.util.concurrent.Executors;
import org.slf4j.*;

public class Dispatch {
    static final Logger log = LoggerFactory.getLogger(Dispatch.class);
    static final Map<String, Integer> SEATS = Map.of("economy", 4, "comfort", 4, "xl", 6);
    static final Random random = new Random(1);

    static String call(String method, String url) throws IOException {
        var connection = (HttpURLConnection) new URL(url).openConnection();
        connection.setRequestMethod(method);
        connection.setRequestProperty("X-Trace-Id", MDC.get("traceId"));
        try (var body = connection.getInputStream()) {
            return new String(body.readAllBytes()).trim();
        }
    }

    static int rank(String kind, int drivers) {
        var key = kind.length() == 2 && new File("dispatch-throws").exists() ? kind.toUpperCase() : kind;
        int seats = SEATS.get(key);
        log.info("Ranked {} candidates with at least {} seats", drivers, seats);
        return 100 + random.nextInt(400);
    }

    static int assign(String query) throws IOException {
        var kind = query.replaceAll(".*class=(\\w+).*", "$1");
        log.info("Assigning a driver, class={}", kind);
        int drivers = Integer.parseInt(call("GET", "http://127.0.0.1:7003/nearby?" + query));
        if (drivers == 0) {
            log.warn("No driver in range");
            return 409;
        }
        int driver = rank(kind, drivers);
        if (random.nextInt(70) == 0) throw new IllegalStateException("Driver D-" + driver + " already has a ride");
        log.info("Driver D-{} accepted, eta {} min", driver, 2 + random.nextInt(9));
        call("POST", "http://127.0.0.1:7006/push?" + query);
        return 200;
    }

    public static void main(String[] args) throws IOException {
        var server = HttpServer.create(new InetSocketAddress("127.0.0.1", 7005), 0);
        server.setExecutor(Executors.newFixedThreadPool(4));
        server.createContext("/assign", exchange -> {
            MDC.put("traceId", exchange.getRequestHeaders().getFirst("X-Trace-Id"));
            int status = 500;
            try {
                status = assign(exchange.getRequestURI().getQuery());
            } catch (Exception e) {
                log.error("Request failed", e);
            }
            exchange.sendResponseHeaders(status, -1);
            exchange.close();
        });
        server.start();
        log.info("Started on port 7005");
    }
}
