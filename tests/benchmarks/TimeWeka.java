import java.io.FileReader;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import weka.attributeSelection.ASEvaluation;
import weka.attributeSelection.ASSearch;
import weka.classifiers.Classifier;
import weka.core.Instances;
import weka.core.Utils;

/** Arguments: table, seconds of warming, search, class, options. Prints the best time and the output. */
public class TimeWeka {
    public static void main(String[] args) throws Exception {
        Instances table = new Instances(new FileReader(args[0]));
        table.setClassIndex(table.numAttributes() - 1);
        double best = Double.MAX_VALUE, spent = 0;
        int[] output = {};
        for (int round = 0; round < 2 || spent < Double.parseDouble(args[1]); round++) {
            Object method = Utils.forName(Object.class, args[3], Arrays.copyOfRange(args, 4, args.length));
            double started = seconds();
            output = method instanceof Classifier
                ? classify((Classifier) method, table)
                : select((ASEvaluation) method, Utils.splitOptions(args[2]), table);
            double taken = seconds() - started;
            best = Math.min(best, taken);
            spent += taken;
        }
        System.out.println(best + " " + Arrays.toString(output).replaceAll("[\\[\\],]", ""));
    }

    static double seconds() {
        return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() / 1e9;
    }

    static int[] classify(Classifier classifier, Instances table) throws Exception {
        classifier.buildClassifier(table);
        int[] labels = new int[table.numInstances()];
        for (int row = 0; row < labels.length; row++) {
            labels[row] = (int) classifier.classifyInstance(table.instance(row));
        }
        return labels;
    }

    static int[] select(ASEvaluation evaluator, String[] search, Instances table) throws Exception {
        evaluator.buildEvaluator(table);
        return ASSearch.forName(search[0], Arrays.copyOfRange(search, 1, search.length)).search(evaluator, table);
    }
}
