import { Empty } from "../ui/Notice";

export function NoResults() {
  return <Empty title="Nothing to plot yet">This fills in as trials finish with a finite value.</Empty>;
}
