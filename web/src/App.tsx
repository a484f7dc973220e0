import { useErrorBoundary } from "preact/hooks";
import { CreatePage } from "./pages/create/CreatePage";
import { EditPage } from "./pages/create/EditPage";
import { ExperimentList } from "./pages/ExperimentList";
import { ExperimentPage } from "./pages/experiment/ExperimentPage";
import { SignIn } from "./pages/SignIn";
import { Templates } from "./pages/templates/Templates";
import { online, session } from "./state/connection";
import { route } from "./state/route";
import { useStore } from "./state/store";
import { Empty, Loading, Notice } from "./ui/Notice";
import { Toast } from "./ui/Toast";
import { TopBar } from "./ui/TopBar";

function Page({ path }: { path: string[] }) {
  const [error] = useErrorBoundary();
  const [section, namespace, name, ...rest] = path;
  if (error) return <Notice tone="bad" title="This page could not be shown" text={String(error)} />;
  if (!section) return <ExperimentList />;
  if (section === "new") return <CreatePage namespace={namespace} original={name} />;
  if (section === "edit" && namespace && name) return <EditPage namespace={namespace} name={name} />;
  if (section === "templates") return <Templates />;
  if (section === "experiments" && namespace && name)
    return <ExperimentPage namespace={namespace} name={name} path={rest} />;
  return (
    <Empty title="There is no such page">
      <a href="#/">See all experiments</a>
    </Empty>
  );
}

export function App() {
  const { path } = useStore(route);
  const current = useStore(session);
  const connected = useStore(online);
  return (
    <>
      <TopBar />
      {!connected && (
        <div class="outage">
          <Notice
            tone="warn"
            title="Disconnected"
            text="The service does not answer, so this page may be out of date. Trying again."
          />
        </div>
      )}
      <main tabIndex={-1}>
        {current === undefined ? (
          <Loading />
        ) : current ? (
          <Page key={path.slice(0, 3).join("/")} path={path} />
        ) : (
          <SignIn />
        )}
      </main>
      <Toast />
    </>
  );
}
