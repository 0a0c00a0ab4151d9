// The collections of the library that the argument names, which must be on the class path: scala, clojure, kotlin, guava or caffeine.
// It uses reflection, so that it runs with each version. For samples[i], ids[i] has what the library's own iterator gave, with a
// map's keys and values in turn. Each item is in one sample only, and 0 stands for null.
import java.lang.reflect.*;
import java.util.*;
import java.util.concurrent.*;

public class Languages {
  static Object[] samples;
  static int[][] ids;
  static Object shown;
  static final List<Object> made = new ArrayList<>();
  /** What the weak caches would lose otherwise. */
  static final List<Object> weaklyHeld = new ArrayList<>();
  static final int[] SIZES = {0, 1, 2, 3, 4, 9, 33, 70, 1100};
  static int lastId;

  static class Item implements Comparable<Item> {
    final int id = ++lastId;
    /** Some collide, as the hashes of real keys do. */
    public int hashCode() { return id % 10 < 3 ? id / 10 : id * 0x9e3779b1; }
    public int compareTo(Item other) { return Integer.compare(other.id % 7, id % 7) * 2 + Integer.compare(id, other.id); }
  }

  static boolean fits(Class<?>[] types, Object[] arguments) {
    for (int i = 0; i < types.length; i++)
      if (!(types[i].isPrimitive() ? arguments[i] instanceof Number : arguments[i] == null || types[i].isInstance(arguments[i]))) return false;
    return true;
  }

  /** Calls the first of these methods that the object, or the class, has for such arguments. */
  static Object call(Object target, String names, Object... arguments) throws Exception {
    for (String name : names.split(" ")) {
      for (Method method : (target instanceof Class ? (Class<?>) target : target.getClass()).getMethods()) {
        if (!method.getName().equals(name) || method.getParameterCount() != arguments.length || !fits(method.getParameterTypes(), arguments)) continue;
        method.setAccessible(true);
        return method.invoke(target, arguments);
      }
    }
    throw new NoSuchMethodException(names + " of " + target.getClass());
  }

  static Object create(String name, Object... arguments) throws Exception {
    for (Constructor<?> constructor : Class.forName(name).getConstructors())
      if (constructor.getParameterCount() == arguments.length && fits(constructor.getParameterTypes(), arguments)) return constructor.newInstance(arguments);
    throw new NoSuchMethodException(name);
  }

  static Object module(String name) throws Exception { return Class.forName(name + "$").getField("MODULE$").get(null); }

  static Object scalaCollection(String name, int size) throws Exception {
    Object companion = module("scala.collection." + name), builder;
    if (name.matches(".*(Tree|Priority).*")) builder = call(companion, "newBuilder", call(module("scala.math.Ordering"), "comparatorToOrdering", Comparator.naturalOrder()));
    else if (name.endsWith("ArraySeq")) builder = call(companion, "newBuilder", call(module("scala.reflect.ClassTag"), "AnyRef"));
    else if (name.endsWith("AnyRefMap")) builder = create("scala.collection." + name);
    else builder = call(companion, "newBuilder");
    for (int i = 0; i < size; i++)
      call(builder, "$plus$eq", name.endsWith("Map") ? create("scala.Tuple2", new Item(), i == 2 ? null : new Item()) : new Item());
    return name.endsWith("AnyRefMap") ? builder : call(builder, "result");
  }

  static void scala() throws Exception {
    String version = (String) call(module("scala.util.Properties"), "versionNumberString");
    String immutable = "List Vector Queue Map Set HashMap HashSet ListMap ListSet TreeMap TreeSet" + (version.startsWith("2.13") ? " ArraySeq" : "");
    String mutable = "ArrayBuffer ListBuffer Queue Stack PriorityQueue HashMap HashSet LinkedHashMap LinkedHashSet AnyRefMap"
        + (version.startsWith("2.11") ? "" : " TreeMap TreeSet") + (version.startsWith("2.13") ? " ArrayDeque ArraySeq" : " MutableList");
    for (int size : SIZES) {
      for (String name : immutable.split(" ")) made.add(scalaCollection("immutable." + name, size));
      for (String name : mutable.split(" ")) made.add(scalaCollection("mutable." + name, size));
      made.add(scalaCollection("concurrent.TrieMap", size));
      made.add(call(scalaCollection("immutable.Map", size), "withDefaultValue", "none"));
      made.add(call(call(scalaCollection("immutable.Queue", size), "enqueue", new Item()), "enqueue", new Item()));
      Object queue = scalaCollection("mutable.Queue", size + 5);
      for (int i = 0; i < 9; i++) call(queue, "$plus$eq", call(queue, "dequeue"));
      made.add(queue);
    }
    for (int size : new int[] {40, 1100, 34000}) {
      Object vector = call(call(scalaCollection("immutable.Vector", size), "drop", 37), "dropRight", 1);
      for (int i = 0; i < 70; i++) vector = call(vector, i % 3 == 0 ? "appended appendBack" : "prepended appendFront", new Item());
      made.add(call(vector, "updateAt updated", 50, new Item()));
    }
    for (String name : new String[] {"HashMap", "AnyRefMap"}) {
      Object map = scalaCollection("mutable." + name, 0);
      call(map, "update", null, null);
      made.add(map);
    }
    Object set = scalaCollection("mutable.HashSet", 3);
    call(set, "add", (Object) null);
    made.add(set);
    Object nested = call(call(module("scala.collection.immutable.Nil"), "$colon$colon", module("scala.None")), "$colon$colon", create("scala.Some", 1));
    shown = create("scala.collection.immutable.Map$Map1", "a", create("scala.Tuple2", 2, nested));
  }

  static Object clojure(String function, Object... arguments) throws Exception {
    return call(call(Class.forName("clojure.java.api.Clojure"), "var", "clojure.core", function), "invoke", arguments);
  }

  static void clojure() throws Exception {
    for (int size : SIZES) {
      for (String kind : "vector list hash-set sorted-set array-map hash-map sorted-map queue".split(" ")) {
        Object each = kind.equals("queue") ? Class.forName("clojure.lang.PersistentQueue").getField("EMPTY").get(null) : clojure(kind);
        for (int i = 0; i < size; i++)
          each = kind.endsWith("map") ? clojure("assoc", each, i == 3 ? null : new Item(), i == 2 ? null : new Item()) : clojure("conj", each, new Item());
        made.add(kind.equals("queue") && size > 4 ? clojure("conj", clojure("pop", clojure("pop", clojure("pop", each))), new Item()) : each);
      }
    }
    Object vector = clojure("transient", clojure("vector"));
    for (int i = 0; i < 34000; i++) vector = clojure("conj!", vector, new Item());
    made.add(clojure("subvec", clojure("persistent!", vector), 31, 33990));
    shown = clojure("atom", clojure("read-string", "{:shop/ids [1 2] name #{\"a\"}}"));
  }

  @SuppressWarnings("unchecked")
  static void kotlin() throws Exception {
    Class<?> collections = Class.forName("kotlin.collections.CollectionsKt");
    for (String name : "List Set Map".split(" ")) made.add(call(Class.forName("kotlin.collections." + (name.equals("List") ? "Collection" : name) + "sKt"), "empty" + name));
    for (int size : SIZES) {
      List<List<Object>> lists = new ArrayList<>();
      for (String name : "ArrayDeque builders.ListBuilder builders.ListBuilder builders.ListBuilder".split(" ")) lists.add((List<Object>) create("kotlin.collections." + name));
      Map<Object, Object> map = (Map<Object, Object>) create("kotlin.collections.builders.MapBuilder");
      Set<Object> set = (Set<Object>) create("kotlin.collections.builders.SetBuilder");
      for (int i = 0; i < size; i++) {
        for (List<Object> list : lists) list.add(i % 2 * list.size(), new Item());
        Item key = new Item();
        map.put(key, i == 2 ? null : new Item());
        if (i == 1) map.remove(key);
        set.add(new Item());
      }
      Collections.addAll(made, lists.get(0), lists.get(1), lists.get(2).subList(size / 3, size), call(collections, "asReversed", lists.get(3)), map, set);
    }
    shown = create("kotlin.Pair", "a", made.get(0));
  }

  @SuppressWarnings("unchecked")
  static void caches(String builderClass) throws Exception {
    for (int size : SIZES) {
      for (String options : new String[] {"", "maximumSize", "expireAfterWrite", "weakKeys", "weakValues", "softValues maximumSize"}) {
        Object builder = call(Class.forName(builderClass), "newBuilder");
        if (builderClass.contains("caffeine")) call(builder, "executor", (Executor) Runnable::run);
        for (String option : options.split(" ")) {
          if (option.equals("maximumSize")) call(builder, option, 500L);
          else if (option.equals("expireAfterWrite")) call(builder, option, 1L, TimeUnit.DAYS);
          else if (!option.isEmpty()) call(builder, option);
        }
        Object cache = call(builder, "build");
        for (int i = 0; i < size; i++) {
          Item key = new Item(), value = new Item();
          if (options.startsWith("weak")) weaklyHeld.add(options.endsWith("Keys") ? key : value);
          call(cache, "put", key, value);
          call(cache, "getIfPresent", key);
        }
        call(cache, "cleanUp");
        made.add(size % 2 == 0 ? cache : call(cache, "asMap"));
      }
    }
    shown = call(call(Class.forName(builderClass), "newBuilder"), "build");
    call(shown, "put", "a", 1);
  }

  static List<Object> scalaElements(Object collection) throws Exception {
    List<Object> elements = new ArrayList<>();
    for (Object iterator = call(collection, "iterator"); (Boolean) call(iterator, "hasNext"); ) elements.add(call(iterator, "next"));
    return elements;
  }

  static List<Object> partsOf(Object sample) throws Exception {
    List<Object> parts = new ArrayList<>();
    Object listed = sample.getClass().getName().endsWith("ManualCache") ? call(sample, "asMap") : sample;
    Object all = listed instanceof Map ? ((Map<?, ?>) listed).entrySet() : listed;
    List<Object> elements = all instanceof Collection ? new ArrayList<>() : scalaElements(all);
    if (all instanceof Collection) for (Object each : (Collection<?>) all) elements.add(each);
    for (Object each : elements) {
      if (each instanceof Map.Entry) Collections.addAll(parts, ((Map.Entry<?, ?>) each).getKey(), ((Map.Entry<?, ?>) each).getValue());
      else if (each == null || each instanceof Item) parts.add(each);
      else Collections.addAll(parts, call(each, "_1"), call(each, "_2"));
    }
    return parts;
  }

  static void prepare(String library) throws Exception {
    if (library.equals("scala")) scala();
    else if (library.equals("clojure")) clojure();
    else if (library.equals("kotlin")) kotlin();
    else caches(library.equals("guava") ? "com.google.common.cache.CacheBuilder" : "com.github.benmanes.caffeine.cache.Caffeine");
    samples = made.toArray();
    made.clear();
    ids = new int[samples.length][];
    for (int i = 0; i < ids.length; i++) ids[i] = partsOf(samples[i]).stream().mapToInt(part -> part == null ? 0 : ((Item) part).id).toArray();
  }

  public static void main(String[] args) throws Exception {
    prepare(args[0]);
    System.gc();
    System.out.println("ready");
    System.in.read();
  }
}
