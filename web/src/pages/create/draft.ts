// A manifest being written. The form edits its YAML text in place, so comments, spelling and fields that the form
// lacks are kept.
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { Document, isCollection, isMap, isNode, isScalar, isSeq, parseAllDocuments, parseDocument, visit } from "yaml";

export type Path = (string | number)[];

export interface Work {
  text: string;
  /** What the fields held under a choice that is not the present one, as YAML. */
  aside?: Record<string, string>;
}

/** One document of the text. */
export interface Part {
  kind: string;
  name: string;
  namespace: string;
  text: string;
}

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

/** In this schema every scalar is text, so 0.10 stays 0.10. */
const READING = { schema: "failsafe" };
const WRITING = { lineWidth: 0, flowCollectionPadding: false, doubleQuotedAsJSON: true };
/** What any reader takes as it is spelled, without quotes. */
const BARE = /^(?!null$)(?:[\w/]|[-+.]+\w)[\w/.+=-]*$/i;
/** YAML 1.1 reads some of these as line breaks, and refuses the others. */
const UNPRINTABLE = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** As the service names it in a fault. */
export const fieldName = (path: Path): string =>
  path.map((step, position) => (typeof step === "number" ? `[${step}]` : position ? `.${step}` : step)).join("");

function textIn(document: Document, path: Path): string {
  const node = document.getIn(path, true);
  return isScalar(node) ? String(node.value ?? "") : isCollection(node) ? String(node) : "";
}

export class Draft {
  private readonly documents: Document[];
  /** The Experiment. ConfigMaps and Secrets may stand beside it. */
  private readonly document: Document;
  private work: Work;

  constructor(
    work: Work,
    private readonly onChange: (work: Work) => void,
  ) {
    this.work = work;
    this.documents = parseAllDocuments(work.text, READING);
    this.document =
      this.documents.find((one) => textIn(one, ["kind"]) === "Experiment") ?? this.documents[0] ?? new Document();
  }

  /** Editing through an alias would change other fields too. */
  get isEditable(): boolean {
    let aliases = 0;
    visit(this.document, { Alias: () => void aliases++ });
    return !aliases && this.documents.every(({ errors }) => !errors.length) && isMap(this.document.contents);
  }

  get source(): string {
    return this.work.text;
  }

  get namespace(): string {
    return this.text(["metadata", "namespace"]) || "default";
  }

  /** Each document keeps its line numbers. */
  get parts(): Part[] {
    const { text } = this.work;
    return parseAllDocuments(text, READING)
      .filter(({ contents }) => isMap(contents))
      .map((one) => ({
        kind: textIn(one, ["kind"]),
        name: textIn(one, ["metadata", "name"]),
        namespace: textIn(one, ["metadata", "namespace"]) || this.namespace,
        text: text.slice(0, one.range[0]).replace(/[^\n]/g, "") + text.slice(one.range[0], one.range[2]),
      }));
  }

  has(path: Path): boolean {
    return this.document.hasIn(path);
  }

  text(path: Path): string {
    return textIn(this.document, path);
  }

  /** A path for each entry of a list. */
  entries(path: Path): Path[] {
    const node = this.document.getIn(path, true);
    return isSeq(node) ? node.items.map((_, position) => [...path, position]) : [];
  }

  list(path: Path): string[] {
    return this.entries(path).map((entry) => this.text(entry));
  }

  /** An empty text or list removes the field, and any collection that this leaves empty. */
  set(path: Path, value: string | object): void {
    if (value === "" || (Array.isArray(value) && !value.length)) this.remove(path);
    else this.put(path, this.nodeFor(value));
    this.publish();
  }

  /** Adds to a list. A lone mapping that stands in its place becomes the first entry. */
  append(path: Path, entry: object): void {
    const lone = this.document.getIn(path, true);
    if (isMap(lone)) this.put(path, this.document.createNode([lone]));
    this.set([...path, this.entries(path).length], entry);
  }

  /** Sets the field aside under the name `from`, and brings back what was set aside as `to`, or else `fresh`. */
  swap(path: Path, from: string, to: string, fresh: object | "" = ""): void {
    const [leaving, coming] = [from, to].map((choice) => `${fieldName(path)} ${choice}`) as [string, string];
    const node = this.document.getIn(path, true);
    const { [coming]: earlier, ...aside } = this.work.aside ?? {};
    if (isNode(node)) aside[leaving] = new Document(node, READING).toString(WRITING);
    this.work = { ...this.work, aside };
    this.set(path, earlier ? (parseDocument(earlier, READING).contents ?? "") : fresh);
  }

  private nodeFor(value: string | object): unknown {
    if (isNode(value)) return value;
    const node = this.document.createNode(value, { flow: Array.isArray(value), aliasDuplicateObjects: false });
    visit(node, {
      Scalar(_, scalar) {
        if (!BARE.test(String(scalar.value))) scalar.type = "QUOTE_DOUBLE";
      },
    });
    return node;
  }

  private publish(): void {
    const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
    const texts = this.documents.map((one) => one.toString(WRITING));
    this.work = { ...this.work, text: texts.join("").replace(UNPRINTABLE, escaped) };
    this.onChange(this.work);
  }

  private put(path: Path, node: unknown): void {
    // A key with nothing after it holds a scalar, where a collection must go.
    const ancestors = path.map((_, length) => path.slice(0, length)).slice(1);
    const blocking = ancestors.find(
      (ancestor) => this.has(ancestor) && !isCollection(this.document.getIn(ancestor, true)),
    );
    if (blocking) this.document.deleteIn(blocking);
    this.document.setIn(path, node);
  }

  private remove(path: Path): void {
    if (!this.has(path)) return;
    this.document.deleteIn(path);
    const above = path.slice(0, -1);
    const parent = this.document.getIn(above, true);
    if (typeof above.at(-1) === "string" && isCollection(parent) && !parent.items.length) this.remove(above);
  }
}

export const DraftContext = createContext(new Draft({ text: "" }, () => {}));
export const useDraft = (): Draft => useContext(DraftContext);
