// Tells the application's classes from those of well-known libraries, by their packages. A finding names the application's frame,
// since that is the code which its reader can change.

import { isJdkName } from '../classes.js';

const LIBRARIES = [
  'ch.qos',
  'clojure',
  'com.fasterxml',
  'com.google',
  'com.mchange',
  'com.microsoft.sqlserver',
  'com.mongodb',
  'com.mysql',
  'com.rabbitmq',
  'com.sun',
  'com.zaxxer',
  'feign',
  'groovy',
  'io.grpc',
  'io.lettuce',
  'io.micrometer',
  'io.netty',
  'io.undertow',
  'io.vertx',
  'jakarta',
  'javax',
  'kotlin',
  'kotlinx',
  'okhttp3',
  'okio',
  'oracle',
  'org.apache',
  'org.codehaus',
  'org.eclipse.jetty',
  'org.glassfish',
  'org.h2',
  'org.hibernate',
  'org.hsqldb',
  'org.jboss',
  'org.jooq',
  'org.mariadb',
  'org.postgresql',
  'org.slf4j',
  'org.springframework',
  'org.xnio',
  'reactor',
  'redis.clients',
  'scala',
];
const LIBRARY = new RegExp(`^(${LIBRARIES.join('|').replaceAll('.', '\\.')})\\.`);
/** Tomcat and Jetty compile the application's JSP pages into this package. */
const JSP_PACKAGE = 'org.apache.jsp.';

export const isApplicationName = (className: string): boolean =>
  className.startsWith(JSP_PACKAGE) || !(isJdkName(className) || LIBRARY.test(className));
