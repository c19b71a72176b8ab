package zoo;

import jakarta.ws.rs.ApplicationPath;
import org.glassfish.jersey.server.ResourceConfig;
import org.glassfish.jersey.server.model.Resource;

/** Prints Jersey's model of the resources that it finds in the fixture's package. */
public class Printer {
  public static void main(String[] args) {
    String base = Zoo.class.getAnnotation(ApplicationPath.class).value();
    for (Class<?> found : new ResourceConfig().packages("zoo").getClasses()) print(base, Resource.from(found));
  }

  static void print(String base, Resource resource) {
    String path = resource.getPath() == null ? base : (base + "/" + resource.getPath()).replace("//", "/");
    for (var method : resource.getResourceMethods()) System.out.println(method.getHttpMethod() + " " + path);
    for (Resource child : resource.getChildResources()) print(path, child);
    var locator = resource.getResourceLocator();
    if (locator != null) print(path, Resource.from(locator.getInvocable().getRawResponseType()));
  }
}
