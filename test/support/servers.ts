// Real servers, each on loopback, in a folder of its own. scripts/install-servers installs them.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { homedir, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { jdksOf, ROOT } from './jdks.ts';

const HOST = '127.0.0.1';
const TOMCAT = '/usr/share/tomcat10';
const ZOOKEEPER = '/usr/share/java/zookeeper.jar';
const OPENSEARCH = join(homedir(), '.cache/coldspot-servers/opensearch/libexec/opensearch');

const jars = (names) => names.split(' ').map((name) => `/usr/share/java/${name}.jar`);
const POOL_JARS = jars(
  'HikariCP commons-dbcp2 commons-pool2 commons-dbcp commons-pool commons-logging h2 slf4j-api slf4j-nop',
);
const TOMCAT_POOL_JARS = ['lib/tomcat-jdbc', 'lib/tomcat-dbcp', 'bin/tomcat-juli'].map(
  (name) => `${TOMCAT}/${name}.jar`,
);
const JETTY_JARS = jars(
  'servlet-api jetty9-server jetty9-servlet jetty9-security jetty9-http jetty9-io jetty9-util jetty9-util-ajax',
);
const ACTIVEMQ_JARS = jars(
  'activemq-broker activemq-client activemq-kahadb-store activemq-protobuf activemq-openwire-legacy hawtbuf geronimo-jms_1.1_spec geronimo-j2ee-management-1.1-spec jackson-core jackson-databind jackson-annotations slf4j-api slf4j-nop',
);
const SHOP_JARS = [...POOL_JARS, ...TOMCAT_POOL_JARS, ...JETTY_JARS, ...ACTIVEMQ_JARS];
export const hasShop = process.env.CI === 'true' || SHOP_JARS.every((jar) => existsSync(jar));

let compiledShop: string | undefined;

/** The folder with the classes of test/support/shop. */
function shopClasses() {
  if (compiledShop) return compiledShop;
  compiledShop = mkdtempSync(join(tmpdir(), 'shop-'));
  const folder = join(ROOT, 'test/support/shop');
  const sources = readdirSync(folder).map((name) => join(folder, name));
  execFileSync(jdksOf(11)[0].tool('javac'), ['-nowarn', '-cp', SHOP_JARS.join(':'), '-d', compiledShop, ...sources], {
    stdio: 'pipe',
  });
  return compiledShop;
}

async function runClient(jdk, words, input = '') {
  const client = spawn(jdk.tool('java'), ['-XX:TieredStopAtLevel=1', ...words], {
    stdio: ['pipe', 'ignore', 'ignore'],
    timeout: 120_000,
  });
  client.stdin.on('error', () => {}).end(input);
  await once(client, 'exit');
}

export async function freePort() {
  const server = createServer().listen(0, HOST);
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

function writeFiles(folder, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
}

export async function request(port, path, options) {
  const response = await fetch(`http://${HOST}:${port}${path}`, { ...options, signal: AbortSignal.timeout(120_000) });
  const text = await response.text();
  if (!response.ok) throw new Error(`${path} gave ${response.status}: ${text.slice(0, 500)}`);
}

/** Each has where it is installed, its main class, what it prints when it is up, how to start it, and one unit of load. */
export const SERVERS = {
  Tomcat: {
    home: TOMCAT,
    main: 'org.apache.catalina.startup.Bootstrap',
    ready: /Server startup in/,
    /** With `shop`, /shop.jsp is the shop's, and the pool has that many platform threads. */
    async prepare(folder, port, jdk, shop) {
      const threads = shop ? `maxThreads="${shop.threads}"` : `useVirtualThreads="${jdk.major >= 21}"`;
      const ofShop = shop ? [`${shopClasses()}/`, ...POOL_JARS].map((path) => `,"${path}"`).join('') : '';
      const connector = `<Connector address="${HOST}" port="${port}" ${threads}/>`;
      const jsp = '<servlet-name>jsp</servlet-name>';
      writeFiles(folder, {
        'conf/server.xml': `<Server port="-1"><Service name="s">${connector}<Engine name="e" defaultHost="h"><Host name="h"/></Engine></Service></Server>`,
        'conf/web.xml': `<web-app><servlet>${jsp}<servlet-class>org.apache.jasper.servlet.JspServlet</servlet-class></servlet><servlet-mapping>${jsp}<url-pattern>*.jsp</url-pattern></servlet-mapping></web-app>`,
        'conf/catalina.properties': `common.loader="${TOMCAT}/lib/*.jar"${ofShop}`,
        'webapps/ROOT/shop.jsp': '<%@ page session="false" %><% shop.Orders.serve(request.getQueryString()); %>',
        'webapps/ROOT/index.jsp':
          '<% session.setAttribute("user", "user-" + (request.getQueryString().hashCode() & 3)); session.setAttribute("order", "order-" + request.getQueryString()); session.setAttribute("cart", new java.util.ArrayList<>(java.util.Collections.nCopies(20, request.getQueryString()))); %><%= session.getId() %>',
      });
      const classPath = ['bootstrap', 'tomcat-juli'].map((name) => `${TOMCAT}/bin/${name}.jar`).join(':');
      return {
        program: ['-cp', classPath, `-Dcatalina.home=${TOMCAT}`, `-Dcatalina.base=${folder}`, this.main, 'start'],
      };
    },
    async work(port, round) {
      for (let index = 0; index < 50; index++) await request(port, `/index.jsp?${round}-${index}`);
    },
  },

  Jetty: {
    home: JETTY_JARS[1],
    main: 'shop.JettyShop',
    ready: /^ready/,
    async prepare(_folder, port, _jdk, shop = { threads: 24 }) {
      const classPath = [shopClasses(), ...POOL_JARS, ...JETTY_JARS, ...TOMCAT_POOL_JARS].join(':');
      return { program: ['-cp', classPath, this.main, `${port}`, `${shop.threads}`] };
    },
    async work(port) {
      for (let index = 0; index < 20; index++) await request(port, '/?list');
    },
  },

  ActiveMQ: {
    home: ACTIVEMQ_JARS[0],
    main: 'shop.Broker',
    ready: /^ready/,
    async prepare(_folder, port) {
      return { program: ['-cp', [shopClasses(), ...ACTIVEMQ_JARS].join(':'), this.main, `${port}`] };
    },
    async work(port, _round, jdk) {
      await runClient(jdk, [...(await this.prepare('', port)).program, 'clients']);
    },
  },

  ZooKeeper: {
    home: ZOOKEEPER,
    main: 'org.apache.zookeeper.server.ZooKeeperServerMain',
    ready: /Using checkIntervalMs/,
    async prepare(folder, port) {
      const settings = [
        `dataDir=${folder}`,
        `clientPortAddress=${HOST}`,
        `clientPort=${port}`,
        'admin.enableServer=false',
        'forceSync=no',
        'preAllocSize=1024',
      ];
      writeFiles(folder, { 'zoo.cfg': settings.join('\n') });
      return { program: ['-cp', `${ZOOKEEPER}:/usr/share/java/slf4j-simple.jar`, this.main, 'zoo.cfg'] };
    },
    async work(port, round, jdk) {
      const paths = Array.from({ length: 300 }, (_, index) => `/n${round}-${index}`);
      const commands = paths.map((path) => `create ${path} a\nget -w ${path}\nset ${path} b\n`).join('');
      await runClient(
        jdk,
        ['-cp', ZOOKEEPER, 'org.apache.zookeeper.ZooKeeperMain', '-server', `${HOST}:${port}`],
        `${commands}quit\n`,
      );
    },
  },

  OpenSearch: {
    home: OPENSEARCH,
    main: 'org.opensearch.bootstrap.OpenSearch',
    ready: /\] started$/,
    async prepare(folder, port) {
      const settings = {
        'network.host': HOST,
        'http.port': port,
        'transport.port': await freePort(),
        'discovery.type': 'single-node',
        'cluster.routing.allocation.disk.threshold_enabled': false,
        'path.data': join(folder, 'data'),
        'path.logs': join(folder, 'logs'),
      };
      writeFiles(folder, { 'config/opensearch.yml': JSON.stringify(settings, null, 1), 'tmp/.keep': '' });
      copyFileSync(join(OPENSEARCH, 'config/log4j2.properties'), join(folder, 'config/log4j2.properties'));
      const properties = {
        'opensearch.path.home': OPENSEARCH,
        'opensearch.path.conf': join(folder, 'config'),
        'opensearch.distribution.type': 'tar',
        'java.io.tmpdir': join(folder, 'tmp'),
        'log4j2.disable.jmx': true,
      };
      return {
        // It refuses to run as root. In a user namespace it has another id, and the same files.
        launcher: process.getuid() === 0 ? ['/usr/bin/unshare', '--user', '--map-user=1000', '--map-group=1000'] : [],
        program: [
          ...Object.entries(properties).map(([key, value]) => `-D${key}=${value}`),
          '-cp',
          `${OPENSEARCH}/lib/*`,
          this.main,
        ],
      };
    },
    async work(port, round) {
      const post = (path, lines) =>
        request(port, path, {
          method: 'POST',
          headers: { 'content-type': 'application/json' },
          body: `${lines.map((line) => JSON.stringify(line)).join('\n')}\n`,
        });
      const documents = Array.from({ length: 200 }, (_, index) => [
        { index: {} },
        { text: `item ${round} of ${index}`, price: index },
      ]);
      await post('/shop/_bulk?refresh=true', documents.flat());
      const script = { source: `doc['price'].value * ${round % 3}` };
      await post('/shop/_search', [{ query: { match: { text: 'item' } }, aggs: { total: { sum: { script } } } }]);
    },
  },
};
