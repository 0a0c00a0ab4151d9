package shop;

import javax.jms.*;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.broker.BrokerService;

/** ActiveMQ on a port. With a second argument, 12 clients of it that each send and receive 500 messages. */
public class Broker {
    static void exchange(String url, int id) {
        try {
            Connection connection = new ActiveMQConnectionFactory(url).createConnection();
            connection.start();
            Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
            Queue queue = session.createQueue("orders-" + id);
            MessageProducer producer = session.createProducer(queue);
            MessageConsumer consumer = session.createConsumer(queue);
            for (int i = 0; i < 500; i++) { producer.send(session.createTextMessage("order " + i)); consumer.receive(60_000); }
            connection.close();
        } catch (JMSException e) { throw new RuntimeException(e); }
    }

    public static void main(String[] args) throws Exception {
        String url = "tcp://127.0.0.1:" + args[0];
        if (args.length > 1) {
            for (int i = 0; i < 12; i++) { int id = i; new Thread(() -> exchange(url, id)).start(); }
            return;
        }
        BrokerService broker = new BrokerService();
        broker.setUseJmx(false);
        broker.addConnector(url);
        broker.start();
        System.out.println("ready");
        broker.waitUntilStopped();
    }
}
