import com.sun.net.httpserver.*;
import java.io.*;
import java.net.*;
import java.util.*;
import java.util.logging.Logger;

public class Rates {
    static final Logger log = Logger.getLogger("rates");
    static final Random random = new Random(2);
    static final String[] CHAINS = {"nordic", "harbour", "plaza", "none"};
    static final Map<String, String> CURRENCIES = Map.of("oslo", "NOK", "malmo", "SEK");

    static String price(String trace, Map<String, String> asked) {
        int hotel = Integer.parseInt(asked.get("hotel"));
        var chain = CHAINS[hotel % 4];
        log.info(trace + "Looking up the tariff, hotel=" + hotel + " chain=" + chain);
        if (chain.equals("nordic") && asked.get("use").equals("list") && new File("rates-returns-early").exists()) return "{}";
        log.info(trace + "Tariff loaded");
        if (random.nextInt(25) == 0) {
            log.info(trace + "Closed on these dates");
            return "{}";
        }
        if (random.nextInt(3) == 0) log.info(trace + "Weekend surcharge added");
        var currency = CURRENCIES.getOrDefault(asked.get("city"), "EUR");
        if (currency.equals("NOK") && new File("rates-wrong-currency").exists()) currency = "XXX";
        int cents = 6000 + random.nextInt(20000);
        log.info(trace + "Price computed, cents=" + cents + " currency=" + currency);
        return "{\"cents\": " + cents + ", \"currency\": \"" + currency + "\"}";
    }

    public static void main(String[] args) throws IOException {
        var server = HttpServer.create(new InetSocketAddress("127.0.0.1", 7102), 0);
        server.createContext("/price", exchange -> {
            var asked = new HashMap<String, String>();
            for (var pair : exchange.getRequestURI().getQuery().split("&")) asked.put(pair.split("=")[0], pair.split("=")[1]);
            var body = price("[" + exchange.getRequestHeaders().getFirst("X-Trace-Id") + "] ", asked).getBytes();
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
            exchange.close();
        });
        server.start();
    }
}
