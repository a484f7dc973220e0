import { type Network, networksOf } from "../model/architecture";
import { plural } from "../model/format";
import { shorten } from "../model/names";
import type { Trial } from "../model/trial";
import { Card } from "../ui/Card";

const BOX = { width: 300, height: 44 };
const PITCH = 64;
/** How far a skip swings out for each layer that it passes. */
const SWING = 22;

/** Straight down to the next layer, or round the side to a later one. */
function edge(from: number, to: number): string {
  if (to === from + 1) return `M${BOX.width / 2} ${from * PITCH + BOX.height}V${to * PITCH}`;
  const [top, bottom] = [from, to].map((layer) => layer * PITCH + BOX.height / 2);
  const side = BOX.width + SWING * (to - from);
  return `M${BOX.width} ${top}C${side} ${top} ${side} ${bottom} ${BOX.width} ${bottom}`;
}

function Diagram({ name, layers }: Network) {
  const width = BOX.width + SWING * layers.length;
  const height = (layers.length - 1) * PITCH + BOX.height + 2;
  return (
    <figure class="network">
      <figcaption class="note">{name}</figcaption>
      <svg
        viewBox={`-1 -1 ${width} ${height}`}
        width={width}
        role="img"
        aria-label={`${name}, ${plural(layers.length, "layer")}`}
      >
        <marker id="arrow" viewBox="0 0 6 6" refX={6} refY={3} markerWidth={5} markerHeight={5} orient="auto">
          <polygon points="0,0 6,3 0,6" />
        </marker>
        {layers.flatMap(({ inputs }, to) =>
          inputs.map((from, at) => <path key={`${to}-${at}`} d={edge(from, to)} marker-end="url(#arrow)" />),
        )}
        {layers.map(({ title, detail }, position) => (
          <g key={position} transform={`translate(0 ${position * PITCH})`}>
            <title>{detail}</title>
            <rect {...BOX} rx={6} />
            <text x={BOX.width / 2} y={18}>
              {shorten(title, 36)}
            </text>
            <text x={BOX.width / 2} y={34} class="detail">
              {shorten(detail, 50)}
            </text>
          </g>
        ))}
      </svg>
    </figure>
  );
}

export function Architecture({ trial }: { trial: Trial }) {
  const networks = networksOf(trial);
  if (!networks.length) return null;
  return (
    <Card title="Architecture" note={`Of trial #${trial.number}`}>
      <div class="multiples">
        {networks.map((network) => (
          <Diagram key={network.name} {...network} />
        ))}
      </div>
    </Card>
  );
}
