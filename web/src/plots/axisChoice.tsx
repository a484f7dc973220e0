import type { Dimension } from "../model/dimension";
import { setQuery, useQuery } from "../state/route";
import { Select } from "../ui/Select";

/** Two dimensions that the user picks, kept in the address as `x` and `y`. */
export function useAxisChoice(dimensions: Dimension[]) {
  const query = useQuery();
  const x = dimensions.find(({ name }) => name === query.x) ?? dimensions[0];
  const others = dimensions.filter((dimension) => dimension !== x);
  const y = others.find(({ name }) => name === query.y) ?? others[0];
  const names = (list: Dimension[]) => list.map(({ name }) => name);
  const tools = x && y && (
    <>
      <Select label="Across" value={x.name} choices={names(dimensions)} onChange={(name) => setQuery({ x: name })} />
      <Select label="Up" value={y.name} choices={names(others)} onChange={(name) => setQuery({ y: name })} />
    </>
  );
  return { x, y, tools };
}
