// Calls a real service through types generated from its /openapi.json.
import createClient from "openapi-fetch";
import type { paths } from "./schema.js";

declare const process: { env: Record<string, string> };

const freqcap = createClient<paths>({
  baseUrl: process.env.FREQCAP_SERVER,
  headers: { Authorization: `Bearer ${process.env.FREQCAP_KEY}` },
});

for (const subject of ["u42", "u42", undefined]) {
  const { data, error } = await freqcap.POST("/v1/consume", { body: { action: "rename", subject, attrs: { plan: "free" } } });
  console.log(data ? `${data.allowed} ${data.reason} ${data.limits[0].policy}` : error.status);
}

export function mistakes() {
  // @ts-expect-error: action is required
  freqcap.POST("/v1/consume", { body: { subject: "u42" } });
  // @ts-expect-error: cost is a number
  freqcap.POST("/v1/consume", { body: { action: "rename", cost: "1" } });
}
