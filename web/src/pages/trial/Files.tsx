import { useFetch } from "../../api/fetching";
import { trialPath } from "../../api/paths";
import { formatBytes, formatCount, formatTime } from "../../model/format";
import { isActive, type Trial } from "../../model/trial";
import { useNow } from "../../state/clock";
import { Card } from "../../ui/Card";
import { Download } from "../../ui/Download";
import { Empty, Loading } from "../../ui/Notice";
import { Table } from "../../ui/Table";

const MOST_ROWS = 1000;

interface Listing {
  files: { path: string; size: number; time: string }[];
  links?: { path: string; target: string }[];
  truncated: boolean;
}

export function Files({ trial }: { trial: Trial }) {
  const now = useNow(isActive(trial), 5000);
  const { data, error } = useFetch<Listing>(trialPath(trial, "files"), `${trial.state} ${now}`);
  const cut = data && (data.truncated || data.files.length > MOST_ROWS);
  return (
    <Card title="Files" note={cut && `The first ${formatCount(MOST_ROWS)}`}>
      {!data ? (
        <Loading error={error} />
      ) : data.files.length || data.links ? (
        <Table headings={["Name", "Size", "Changed"]}>
          {data.files.slice(0, MOST_ROWS).map(({ path, size, time }) => (
            <tr key={path}>
              <td class="prose">
                <Download href={trialPath(trial, "files", ...path.split("/"))} name={path.split("/").at(-1) ?? path}>
                  {path}
                </Download>
              </td>
              <td>{formatBytes(size)}</td>
              <td>{formatTime(time)}</td>
            </tr>
          ))}
          {data.links?.slice(0, MOST_ROWS).map(({ path, target }) => (
            <tr key={path}>
              <td class="prose">{path}</td>
              <td class="prose note" colSpan={2}>
                A symbolic link to {target}. The service does not follow links.
              </td>
            </tr>
          ))}
        </Table>
      ) : (
        <Empty title="No files">
          <p>
            What the trial saves in <code>$TRIMPOT_TRIAL_DIR</code> appears here.
          </p>
        </Empty>
      )}
    </Card>
  );
}
