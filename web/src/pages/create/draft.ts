// A manifest being written. Its YAML text is the only state: the form edits that text in place, so comments, spelling
// and fields that the form lacks are kept.
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { type Document, isCollection, isMap, isScalar, isSeq, parseDocument, visit } from "yaml";

export type Path = (string | number)[];

export const STARTER = `apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata:
  name: my-experiment
spec:
  objective:
    type: minimize
    objectiveMetricName: loss
  maxTrialCount: 30
  parameters:
    - name: lr
      parameterType: double
      feasibleSpace: {min: 0.0001, max: 0.1, distribution: logUniform}
  trialTemplate:
    command: [python3, train.py, "--lr=\${trialParameters.lr}"]
`;

/** As the service names it in a fault. */
export const fieldName = (path: Path): string =>
  path.map((step, position) => (typeof step === "number" ? `[${step}]` : position ? `.${step}` : step)).join("");

export class Draft {
  private readonly document: Document;

  constructor(
    text: string,
    private readonly onChange: (text: string) => void,
  ) {
    // In this schema every scalar is text, so 0.10 stays 0.10.
    this.document = parseDocument(text, { schema: "failsafe" });
  }

  /** Editing through an alias would change other fields too. */
  get isEditable(): boolean {
    let aliases = 0;
    visit(this.document, { Alias: () => void aliases++ });
    return !aliases && !this.document.errors.length && isMap(this.document.contents);
  }

  has(path: Path): boolean {
    return this.document.hasIn(path);
  }

  text(path: Path): string {
    const node = this.document.getIn(path, true);
    return isScalar(node) ? String(node.value ?? "") : "";
  }

  /** A path for each entry of a list. */
  entries(path: Path): Path[] {
    const node = this.document.getIn(path, true);
    return isSeq(node) ? node.items.map((_, position) => [...path, position]) : [];
  }

  list(path: Path): string[] {
    return this.entries(path).map((entry) => this.text(entry));
  }

  /** An empty text or list removes the field, and any mapping that this leaves empty. */
  set(path: Path, value: string | object): void {
    if (value === "" || (Array.isArray(value) && !value.length)) this.remove(path);
    else this.put(path, value);
    this.onChange(this.document.toString({ lineWidth: 0, flowCollectionPadding: false }));
  }

  private put(path: Path, value: string | object): void {
    // A key with nothing after it holds a scalar, where a collection must go.
    const ancestors = path.map((_, length) => path.slice(0, length)).slice(1);
    const blocking = ancestors.find(
      (ancestor) => this.has(ancestor) && !isCollection(this.document.getIn(ancestor, true)),
    );
    if (blocking) this.document.deleteIn(blocking);
    this.document.setIn(path, this.document.createNode(value, { flow: Array.isArray(value) }));
  }

  private remove(path: Path): void {
    if (!this.has(path)) return;
    this.document.deleteIn(path);
    const above = path.slice(0, -1);
    const parent = this.document.getIn(above, true);
    if (typeof above.at(-1) === "string" && isCollection(parent) && !parent.items.length) this.remove(above);
  }
}

export const DraftContext = createContext(new Draft("", () => {}));
export const useDraft = (): Draft => useContext(DraftContext);
