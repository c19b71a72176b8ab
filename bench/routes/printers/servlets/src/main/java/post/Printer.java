package post;

import java.io.File;
import org.apache.catalina.Context;
import org.apache.catalina.Wrapper;
import org.apache.catalina.startup.Tomcat;
import org.apache.catalina.webresources.DirResourceSet;
import org.apache.catalina.webresources.StandardRoot;

/** Deploys the fixture in a Tomcat that has no connector, and prints the mappings of its servlets. */
public class Printer {
  public static void main(String[] args) throws Exception {
    Tomcat tomcat = new Tomcat();
    tomcat.setAddDefaultWebXmlToWebapp(false);
    Context context = tomcat.addWebapp("", new File("src/main/webapp").getAbsolutePath());
    context.setParentClassLoader(Printer.class.getClassLoader());
    StandardRoot root = new StandardRoot(context);
    root.addPreResources(new DirResourceSet(root, "/WEB-INF/classes", new File("target/classes").getAbsolutePath(), "/"));
    context.setResources(root);
    tomcat.start();
    for (String pattern : context.findServletMappings()) {
      Wrapper servlet = (Wrapper) context.findChild(context.findServletMapping(pattern));
      for (String method : servlet.getServletMethods())
        if (!method.matches("HEAD|OPTIONS|TRACE")) System.out.println(method + " " + pattern);
    }
    tomcat.stop();
  }
}
