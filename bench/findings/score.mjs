/** A finding this many lines from a label's range still matches it. */
const NEAR_LINES = 10;

/**
 * RealVuln's rule. A finding matches a label in the same file, with one of its CWEs, within ten lines of its range. Each
 * label is matched once. Any other finding is false, and so is one that matches a label marked as not vulnerable.
 */
export function score(findings, labels) {
  const unmatched = new Set(labels.filter((label) => label.is_vulnerable));
  const flaws = unmatched.size;
  const wrong = [];
  for (const finding of findings) {
    const label = [...unmatched].find((candidate) => matches(finding, candidate));
    if (label) unmatched.delete(label);
    else wrong.push(finding);
  }
  return { flaws, found: flaws - unmatched.size, reported: findings.length, wrong, missed: [...unmatched] };
}

function matches({ file, line, cwes }, label) {
  const { start_line: start, end_line: end } = label.location;
  const isNear = line >= start - NEAR_LINES && line <= (end ?? start) + NEAR_LINES;
  return file === label.file && isNear && cwes.some((cwe) => label.acceptable_cwes.includes(cwe));
}

/** The findings of a Troupe report, of SARIF, or of Semgrep's JSON, in which RealVuln stores every scanner's results. */
export function findingsOf(report) {
  const cwesIn = (value) =>
    JSON.stringify(value ?? "")
      .toUpperCase()
      .match(/CWE-\d+/g) ?? [];
  if (report.findings)
    return report.findings
      .filter(({ status }) => status !== "refuted")
      .map(({ file, line, cwe, title }) => ({ file, line, cwes: cwesIn(cwe), title }));
  if (report.runs)
    return report.runs.flatMap(({ results, tool }) =>
      results.map((result) => {
        const { artifactLocation, region } = result.locations[0].physicalLocation;
        const rule = tool.driver.rules?.find(({ id }) => id === result.ruleId);
        const cwes = cwesIn([result.ruleId, result.properties, rule?.properties]);
        return { file: decodeURI(artifactLocation.uri), line: region?.startLine, cwes, title: result.message.text };
      }),
    );
  return report.results.map(({ path, start, extra, check_id: title }) => ({
    file: path.replace(/^\.\//, ""),
    line: start?.line,
    cwes: cwesIn(extra?.metadata?.cwe),
    title,
  }));
}
