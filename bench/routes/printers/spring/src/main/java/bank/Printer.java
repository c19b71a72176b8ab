package bank;

import java.util.ArrayDeque;
import java.util.regex.Pattern;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.web.context.WebApplicationContext;
import org.springframework.web.servlet.function.RouterFunction;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerMapping;

/** Starts the fixture without a port, and prints what Spring has mapped. */
@SpringBootApplication
public class Printer {
    public static void main(String[] args) {
        try (var context = SpringApplication.run(Printer.class, "--server.port=-1", "--logging.level.root=off")) {
            String base = ((WebApplicationContext) context).getServletContext().getContextPath();
            var mapping = context.getBean("requestMappingHandlerMapping", RequestMappingHandlerMapping.class);
            for (var info : mapping.getHandlerMethods().keySet())
                for (var method : info.getMethodsCondition().getMethods())
                    for (String path : info.getPatternValues()) System.out.println(method + " " + base + path);
            for (var routes : context.getBeansOfType(RouterFunction.class).values()) print(base, routes.toString());
        }
    }

    /** A router describes itself with a line for each route, and with "/prefix => {" and "}" round those it nests. */
    static void print(String base, String description) {
        var prefixes = new ArrayDeque<String>();
        for (String line : description.lines().map(String::strip).toList()) {
            var route = Pattern.compile("\\(?([A-Z]+)(?: && (\\S+)\\))? ->").matcher(line);
            if (line.endsWith("=> {")) prefixes.add(line.split(" ")[0]);
            else if (line.equals("}")) prefixes.removeLast();
            else if (route.lookingAt()) {
                String own = route.group(2) == null ? "" : route.group(2);
                System.out.println(route.group(1) + " " + base + String.join("", prefixes) + own);
            }
        }
    }
}
