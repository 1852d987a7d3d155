// What each hop reads from its environment.

import * as z from "zod/v4";

export const settings = z
  .object({
    PORT: z.coerce.number().int(),
    RESOURCE: z.url(),
    ISSUER: z.url(),
    CLIENT_ID: z.string(),
    CLIENT_SECRET: z.string(),
    DOWNSTREAM_URL: z.url(),
    MAX_DEPTH: z.coerce.number().int().nonnegative(),
  })
  .parse(process.env);
