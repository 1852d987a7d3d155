// What the server reads from its environment.

import * as z from "zod/v4";

export const settings = z
  .object({
    PORT: z.coerce.number().int(),
    RESOURCE: z.url(),
    OIDC_ISSUER: z.url(),
    CLIENT_ID: z.string(),
    CLIENT_SECRET: z.string().min(16),
    DOWNSTREAM_URL: z.url(),
    STATE_DIR: z.string(),
    REDIS_URL: z.string().optional(),
    APPROVAL_SECONDS: z.coerce.number().int().min(2).default(300),
    // Without it the issuer is not asked, and a revoked token works until it expires.
    INTROSPECTION_CACHE_SECONDS: z.coerce.number().nonnegative().optional(),
  })
  .parse(process.env);
