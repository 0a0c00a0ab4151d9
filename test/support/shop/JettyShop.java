package shop;

import java.net.*;
import javax.servlet.ServletException;
import javax.servlet.http.*;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.servlet.*;
import org.eclipse.jetty.util.thread.QueuedThreadPool;

/** Jetty with the shop's pages. Its arguments are the port and the most threads. */
public class JettyShop extends HttpServlet {
    static final ThreadLocal<Object> lastSessions = new ThreadLocal<>();

    @Override protected void doGet(HttpServletRequest request, HttpServletResponse response) throws ServletException {
        if (request.getQueryString().equals("upload")) {
            request.getSession().setAttribute("upload", new byte[100_000]);
            lastSessions.set(((org.eclipse.jetty.server.session.Session) request.getSession()).getSessionHandler().getSessionCache());
        }
        try { Orders.serve(request.getQueryString()); } catch (Exception e) { throw new ServletException(e); }
    }

    public static void main(String[] args) throws Exception {
        Server server = new Server(new QueuedThreadPool(Integer.parseInt(args[1]), 8));
        ServerConnector connector = new ServerConnector(server, 1, 1);
        connector.setHost("127.0.0.1");
        connector.setPort(Integer.parseInt(args[0]));
        connector.setIdleTimeout(600_000);
        server.addConnector(connector);
        ServletContextHandler context = new ServletContextHandler(ServletContextHandler.SESSIONS);
        context.addServlet(new ServletHolder(new JettyShop()), "/*");
        server.setHandler(context);
        server.start();
        System.out.println("ready");
        server.join();
    }
}
