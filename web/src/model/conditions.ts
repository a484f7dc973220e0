import type { Parameter } from "../api/types";
import { parseNumber } from "./format";

/** Whether a parameter is active at the point that has these values. */
export function isActiveAt(
  { when = [] }: Parameter,
  parameters: Parameter[],
  textOf: (parameter: Parameter) => string | undefined,
): boolean {
  return [when].flat().every((condition) => {
    const other = parameters.find(({ name }) => name === condition.parameter);
    if (!other || !isActiveAt(other, parameters, textOf)) return false;
    const text = textOf(other);
    const isNumeric = !other.feasibleSpace.list;
    return condition.in.some((entry) => entry === text || (isNumeric && parseNumber(entry) === parseNumber(text)));
  });
}
