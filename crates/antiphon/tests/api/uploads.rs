use reqwest::Method;

use crate::harness::{Api, Reply, Server};

async fn upload(api: &Api, name: &str, body: &[u8]) -> Reply {
    Reply::of(api.request(Method::POST, &format!("/api/uploads?name={name}")).body(body.to_vec())).await
}

#[tokio::test]
async fn a_file_survives_a_kill_and_cannot_run_as_a_page() {
    let mut server = Server::start();
    let files: [(&str, &[u8], &str, &str); 3] = [
        (
            "caf%C3%A9%22%0D%0A.html",
            b"<script>alert(1)</script>",
            "text/html",
            "attachment; filename*=UTF-8''caf%C3%A9%22.html",
        ),
        ("a.svg", b"<svg onload=\"alert(1)\"/>", "image/svg+xml", "attachment; filename*=UTF-8''a.svg"),
        ("a.gif", b"GIF89a\x01\0\x01\0", "image/gif", "inline; filename*=UTF-8''a.gif"),
    ];
    let mut paths = Vec::new();
    for (name, content, ..) in files {
        paths.push(format!("/api/uploads/{}", upload(&server.owner, name, content).await.ok()["id"].as_str().unwrap()));
    }
    server.restart();
    for (path, (_, content, kind, disposition)) in paths.iter().zip(files) {
        let served = server.owner.get(path).await;
        assert_eq!(served.text.as_bytes(), content);
        assert_eq!((served.header("content-type"), served.header("content-disposition")), (kind, disposition));
        assert!(served.header("content-security-policy").starts_with("sandbox;"));
        assert_eq!(served.header("x-content-type-options"), "nosniff");
        assert_eq!(server.owner.with_token(None).get(path).await.status, 401);
    }
    let paths = &server.owner.get("/api/openapi.json").await.ok()["paths"];
    assert!(paths["/api/uploads"]["post"]["requestBody"]["content"]["application/octet-stream"].is_object());
    for path in ["/api/uploads/{id}", "/api/wake/files/{id}"] {
        assert!(paths[path]["get"]["responses"]["200"]["content"]["*/*"].is_object(), "{path} gives any type");
    }
}

#[tokio::test]
async fn the_size_limit_is_exact() {
    let server = Server::start();
    let content = vec![b'a'; (25 << 20) + 1];
    let refusal = upload(&server.owner, "big.txt", &content).await;
    assert_eq!(refusal.status, 413);
    assert!(refusal.text.contains("limits.upload_bytes"));
    assert_eq!(upload(&server.owner, "big.txt", &content[1..]).await.ok()["size"], 25 << 20);
}
