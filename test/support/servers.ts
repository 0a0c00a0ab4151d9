// Real servers, each on loopback, in a folder of its own. scripts/install-servers installs them.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';

const HOST = '127.0.0.1';
const TOMCAT = '/usr/share/tomcat10';
const ZOOKEEPER = '/usr/share/java/zookeeper.jar';
const OPENSEARCH = join(homedir(), '.cache/coldspot-servers/opensearch/libexec/opensearch');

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

async function request(port, path, options) {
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
    async prepare(folder, port, jdk) {
      const connector = `<Connector address="${HOST}" port="${port}" useVirtualThreads="${jdk.major >= 21}"/>`;
      const jsp = '<servlet-name>jsp</servlet-name>';
      writeFiles(folder, {
        'conf/server.xml': `<Server port="-1"><Service name="s">${connector}<Engine name="e" defaultHost="h"><Host name="h"/></Engine></Service></Server>`,
        'conf/web.xml': `<web-app><servlet>${jsp}<servlet-class>org.apache.jasper.servlet.JspServlet</servlet-class></servlet><servlet-mapping>${jsp}<url-pattern>*.jsp</url-pattern></servlet-mapping></web-app>`,
        'conf/catalina.properties': `common.loader="${TOMCAT}/lib/*.jar"`,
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
      const words = [
        '-XX:TieredStopAtLevel=1',
        '-cp',
        ZOOKEEPER,
        'org.apache.zookeeper.ZooKeeperMain',
        '-server',
        `${HOST}:${port}`,
      ];
      const client = spawn(jdk.tool('java'), words, { stdio: ['pipe', 'ignore', 'ignore'], timeout: 120_000 });
      const paths = Array.from({ length: 300 }, (_, index) => `/n${round}-${index}`);
      client.stdin
        .on('error', () => {})
        .end(`${paths.map((path) => `create ${path} a\nget -w ${path}\nset ${path} b\n`).join('')}quit\n`);
      await once(client, 'exit');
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
