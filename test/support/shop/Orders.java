package shop;

import java.net.*;
import java.sql.*;
import java.util.*;
import java.util.regex.Pattern;
import javax.sql.DataSource;

/** The application behind Jetty and Tomcat in the tests. -Dpool chooses its pool of five connections. */
public class Orders {
    static final String URL = "jdbc:h2:mem:shop";
    static final DataSource database = create(System.getProperty("pool", "hikari"));
    static final Pattern COUPON = Pattern.compile("^(.*a){30}$");
    static final List<Connection> exports = Collections.synchronizedList(new ArrayList<>());
    static final ThreadLocal<Map<String, Connection[]>> transaction = new ThreadLocal<>();
    static final ServerSocket warehouse = listen();

    static ServerSocket listen() {
        try { return new ServerSocket(0, 200, InetAddress.getLoopbackAddress()); }
        catch (Exception e) { throw new RuntimeException(e); }
    }

    static DataSource create(String pool) {
        switch (pool) {
            case "hikari": return Hikari.create();
            case "dbcp2": return Dbcp2.create();
            case "dbcp1": return Dbcp1.create();
            case "tomcat-dbcp": return TomcatDbcp.create();
            default: return TomcatJdbc.create();
        }
    }

    static class Hikari {
        static DataSource create() {
            com.zaxxer.hikari.HikariDataSource source = new com.zaxxer.hikari.HikariDataSource();
            source.setDriverClassName("org.h2.Driver"); source.setJdbcUrl(URL); source.setMaximumPoolSize(5); source.setConnectionTimeout(600_000);
            return source;
        }
    }
    static class Dbcp2 {
        static DataSource create() {
            org.apache.commons.dbcp2.BasicDataSource source = new org.apache.commons.dbcp2.BasicDataSource();
            source.setDriverClassName("org.h2.Driver"); source.setUrl(URL); source.setMaxTotal(5);
            return source;
        }
    }
    static class Dbcp1 {
        static DataSource create() {
            org.apache.commons.dbcp.BasicDataSource source = new org.apache.commons.dbcp.BasicDataSource();
            source.setDriverClassName("org.h2.Driver"); source.setUrl(URL); source.setMaxActive(5);
            return source;
        }
    }
    static class TomcatDbcp {
        static DataSource create() {
            org.apache.tomcat.dbcp.dbcp2.BasicDataSource source = new org.apache.tomcat.dbcp.dbcp2.BasicDataSource();
            source.setDriverClassName("org.h2.Driver"); source.setUrl(URL); source.setMaxTotal(5);
            return source;
        }
    }
    static class TomcatJdbc {
        static DataSource create() {
            org.apache.tomcat.jdbc.pool.DataSource source = new org.apache.tomcat.jdbc.pool.DataSource();
            source.setDriverClassName("org.h2.Driver"); source.setUrl(URL); source.setMaxWait(600_000);
            source.setMaxActive(5); source.setMaxIdle(5); source.setMinIdle(1); source.setInitialSize(1);
            return source;
        }
    }

    static void query(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement()) { statement.execute("select 1"); }
    }
    static void askWarehouse() throws Exception {
        try (Socket socket = new Socket(warehouse.getInetAddress(), warehouse.getLocalPort())) { socket.getInputStream().read(); }
    }

    static void list() throws Exception { try (Connection connection = database.getConnection()) { query(connection); Thread.sleep(3); } }
    static void report() throws Exception { query(database.getConnection()); }
    static void export() throws Exception { exports.add(database.getConnection()); }
    static void reserve() throws Exception { try (Connection connection = database.getConnection()) { query(connection); askWarehouse(); } }
    /** As Spring does, it has the connection only in a ThreadLocal. */
    static void transact() throws Exception {
        transaction.set(new HashMap<>(Collections.singletonMap("shop", new Connection[] {database.getConnection()})));
        askWarehouse();
    }
    static void audit() throws Exception { try (Connection connection = database.getConnection()) { Thread.sleep(1000); list(); } }
    static final java.util.concurrent.ScheduledExecutorService later = java.util.concurrent.Executors.newScheduledThreadPool(1);
    static void confirm() throws Exception {
        Connection connection = database.getConnection();
        later.schedule(() -> { connection.close(); return null; }, 1, java.util.concurrent.TimeUnit.HOURS);
    }
    static boolean redeem() { return COUPON.matcher(String.join("", Collections.nCopies(60, "a")) + "!").matches(); }

    public static void serve(String page) throws Exception {
        switch (page) {
            case "report": report(); break;
            case "export": export(); break;
            case "reserve": reserve(); break;
            case "transact": transact(); break;
            case "audit": audit(); break;
            case "confirm": confirm(); break;
            case "stock": askWarehouse(); break;
            case "redeem": redeem(); break;
            default: list();
        }
    }
}
