export async function buildDashboard(): Promise<{ path: string; type: string; text: string }[]> {
  return [];
}
