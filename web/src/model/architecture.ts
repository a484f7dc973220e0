// The networks that neural architecture search describes.
import type { Trial } from "./trial";

export interface Layer {
  title: string;
  detail: string;
  /** Positions of earlier layers. */
  inputs: number[];
}

export interface Network {
  name: string;
  layers: Layer[];
}

interface EnasConfig {
  input_sizes: number[];
  output_sizes: number[];
  embedding: Record<string, { opt_type: string; opt_params: Record<string, unknown> }>;
}

const parseQuoted = <T>(text: string): T => JSON.parse(text.replaceAll("'", '"'));

function enasNetwork(architecture: number[][], config: EnasConfig): Network {
  const hidden = architecture.map(([id = 0, ...skips], position): Layer => {
    const operation = config.embedding[id];
    const settings = Object.entries(operation?.opt_params ?? {}).map(([name, value]) => `${name} ${value}`);
    const skipped = skips.flatMap((bit, from) => (bit ? [from] : []));
    return {
      title: operation?.opt_type ?? `operation ${id}`,
      detail: settings.join(", "),
      inputs: [position, ...skipped],
    };
  });
  const input = { title: "input", detail: config.input_sizes.join(" × "), inputs: [] };
  const output = { title: "output", detail: config.output_sizes.join(" × "), inputs: [hidden.length] };
  return { name: "Network", layers: [input, ...hidden, output] };
}

/** Reads Genotype(normal=[[('conv_3x3',0),('skip',1)],...],...,reduce=[...],...), in which each node has two edges. */
function dartsCells(genotype: string): Network[] {
  return [...genotype.matchAll(/(normal|reduce)=\[(.*?)\]\s*,\s*\1_concat/g)].map(([, kind, body = ""]) => {
    const edges = [...body.matchAll(/\('([^']*)',\s*(\d+)\)/g)];
    const layers: Layer[] = ["cell k − 2", "cell k − 1"].map((detail) => ({ title: "input", detail, inputs: [] }));
    for (let at = 0; at < edges.length; at += 2) {
      const pair = edges.slice(at, at + 2);
      const detail = pair.map(([, operation]) => operation).join(" + ");
      layers.push({ title: `node ${at / 2}`, detail, inputs: pair.map(([, , from]) => Number(from)) });
    }
    return { name: kind === "normal" ? "Normal cell" : "Reduction cell", layers };
  });
}

/** For a trial of an experiment with a nasConfig. */
export function networksOf(trial: Trial): Network[] {
  const architecture = trial.parameters.get("architecture");
  const config = trial.parameters.get("nn_config");
  if (architecture && config) return [enasNetwork(parseQuoted(architecture), parseQuoted(config))];
  return trial.metrics.flatMap(({ latest }) => dartsCells(latest));
}
