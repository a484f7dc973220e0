import type { ComponentChildren } from "preact";

/** A short table, whose children are its rows. */
export function Table({ headings, children }: { headings: ComponentChildren[]; children: ComponentChildren }) {
  return (
    <div class="scroll" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {headings.map((heading, position) => (
              <th key={position} scope="col">
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}
